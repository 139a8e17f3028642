"""The Go tests that are written, checked and run against the toy cache in data/go_stub."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from exporting import ARRIVE, ASSUME, FORGET, HOSTILE, ON, program, write_lamp, write_trace

from checker.cli.main import main
from specs.cache import spec

BOUND = ("update_pod", {"pod": "pod1", "node": "node1", "phase": "Pending"})
REMOVE, ADD = ("remove_node", {"node": "node1"}), ("add_node", {"node": "node1"})
# Each of the others is asserted on the first of these traces.
BROKEN_BEFORE_THE_FIXES = {
    "unbound-unassigned": [ARRIVE, ASSUME, FORGET],
    "matches-reference": [ARRIVE, ASSUME, FORGET],
    "inputs-unmodified": [ARRIVE, ASSUME, ARRIVE],
    "no-phantom-adoption": [ARRIVE, ASSUME, REMOVE, ADD],
}
BOTH_FIXES = ["--revision=master", "--with=YUNIKORN-3355"]
WALKS = ["--walks=3", "--steps=100"]
TEMPLATE = """// {{ mark }}
// {{ steps[0].title | go_comment }}

package words

import "testing"

func Test{{ steps[0].title | go_name }}(t *testing.T) {
	t.Log({{ properties.dark | go_string }})
}
"""


def go(folder, *words, **variables):
    environment = os.environ | {"GOPROXY": "off", "GOWORK": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    command = [program(words[0]), *words[1:]]
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    program("go")
    root = tmp_path_factory.mktemp("go")
    shutil.copytree(Path(__file__).parents[1] / "data" / "go_stub", root, dirs_exist_ok=True)

    def write(name, *words, folder="external"):
        assert main([*map(str, words), "--out", str(root / folder / f"{name}_test.go")]) == 0

    def export(name, steps, *flags, **header):
        write(name, "export", write_trace(root / "trace", *steps, **header), "--to=go", *flags)

    for name in spec._definition.properties:
        if name in BROKEN_BEFORE_THE_FIXES:
            export(name, BROKEN_BEFORE_THE_FIXES[name], property=name)
        else:
            export(name, [ARRIVE, ASSUME, FORGET], "--property", name)
    export("erased", [BOUND, ASSUME, REMOVE], revision="master")
    export("all-broken", [ARRIVE, ASSUME, FORGET])
    export("all", [ARRIVE, ASSUME, REMOVE, ADD], *(f"--property={name}" for name in spec._definition.properties))
    write("old", "conformance", "--pods=1")
    write("new", "conformance", "--pods=1", *BOTH_FIXES)
    write("old-walks", "conformance", *WALKS)
    write("new-walks", "conformance", *WALKS, *BOTH_FIXES)

    (root / "regression.go.j2").write_text(TEMPLATE)
    trace = write_trace(root / "trace", ON, spec="lamp")
    write("words", "export", trace, "--to=go", "--spec", write_lamp(root), folder="words")
    return root


def failures(package, **variables):
    """What each file's test printed, if it failed."""
    _, printed = go(package, "go", "test", "-v", "-vet=off", "./external", **variables)
    files = {re.search(r"func (Test\w+)", path.read_text())[1]: path for path in package.glob("external/*_test.go")}
    results = re.findall(r"=== RUN +(\w+)\n(.*?)--- (PASS|FAIL)", printed, re.S)
    assert {name for name, _, _ in results} == set(files), printed
    return {files[name].name.removesuffix("_test.go"): text for name, text, result in results if result == "FAIL"}


def test_the_files_are_formatted_and_pass_vet_in_one_package(package):
    assert go(package, "gofmt", "-d", ".") == (0, "")
    assert go(package, "go", "vet", "./...") == (0, "")


def test_without_the_fixes_the_counterexamples_fail_and_the_fixed_model_differs(package):
    failed = failures(package, DEFECTIVE="1")
    assert set(failed) == {*BROKEN_BEFORE_THE_FIXES, "all", "all-broken", "new", "new-walks"}
    for name, steps in BROKEN_BEFORE_THE_FIXES.items():
        assert re.search(rf"{name} is violated for .* after step {len(steps)} ", failed[name])
    assert re.findall(r"\d\. \{action:(\w+)", failed["new"]) == ["update_pod", "assume", "forget"]
    assert re.search(r"cache: .* assigned=node1 .*\n\s*model: .* assigned= ", failed["new"])


def test_with_the_fixes_only_their_own_defect_fails_and_the_old_model_differs(package):
    failed = failures(package)
    assert set(failed) == {"erased", "old", "old-walks"}
    assert "bound-stays-placed is violated for pod1 after step 3" in failed["erased"]


def test_a_specs_words_stay_text(package):
    status, printed = go(package, "go", "test", "-v", "-vet=off", "./words")
    assert status == 0
    assert f": {HOSTILE}\n" in printed


def test_conformance_has_every_transition_that_the_explorer_counts(cli):
    [run] = cli("--spec=cache", "--pods=1", "--no-symmetry", "--engine=explore", "--format=json").json["runs"]
    source = cli("conformance", "--pods=1").out
    assert (source.count('\t"nodes='), source.count(", call{")) == (run["states"], run["transitions"])


def test_walks_depend_only_on_the_seed(cli):
    first, again, other = (cli("conformance", *WALKS, "--seed", seed).out.partition("package")[2] for seed in (1, 1, 2))
    assert first == again != other
    assert (first.count("{-1, call{"), first.count(", call{")) == (3, 300)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--spec=queue-rlock"], "queue-rlock has no Go export"),
        (["--seed=1"], "go with --walks"),
        (["--walks=51"], "limit of 50,000 steps"),
    ],
)
def test_conformance_refuses(cli, words, message):
    output = cli("conformance", *words)
    assert (output.status, output.out) == (2, "")
    assert message in output.err


@pytest.mark.parametrize(("name", "message"), [("queue-rlock", "has no Go export"), ("cache", "no step that violates")])
def test_export_refuses(cli, tmp_path, name, message):
    output = cli("export", write_trace(tmp_path / "t", spec=name), "--to=go")
    assert (output.status, output.out) == (2, "")
    assert message in output.err


def test_a_written_trace_names_the_property_to_assert(cli, tmp_path):
    cli("--spec=cache", "--pods=1", "--engine=explore", "--out", tmp_path)
    trace = tmp_path / "cache.no-phantom-adoption.jsonl"
    assert json.loads(trace.read_text().splitlines()[0])["property"] == "no-phantom-adoption"
    assert re.findall(r'violated\("(.*?)"', cli("export", trace, "--to=go").out) == ["no-phantom-adoption"]


@pytest.mark.parametrize(
    ("template", "message"),
    [(None, "there is no template"), ("\n{{ stepz }}", "regression.go.j2:2: "), ("\n{% if %}", "regression.go.j2:2: ")],
)
def test_a_mistake_in_a_template_is_the_users(cli, tmp_path, template, message):
    if template:
        (tmp_path / "regression.go.j2").write_text(template)
    output = cli("export", write_trace(tmp_path / "t", ON, spec="lamp"), "--to=go", "--spec", write_lamp(tmp_path))
    assert (output.status, output.out) == (2, "")
    assert message in output.err
    assert "Traceback" not in output.err
