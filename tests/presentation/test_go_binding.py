"""A user's own spec gets a Go driver from templates alone. The real code here is a toy counter."""

import json
import shlex

import pytest
from exporting import program, write_trace
from presentation.test_go_export import go

SPEC = '''
from pathlib import Path
from typing import Annotated
from checker import Change, Range, Record, Spec, require
CHECK = Change("check")
class World(Record):
    used: Annotated[int, Range(0, 3, blocks=True)]
spec = Spec("counter", World, changes=[CHECK], go_templates=Path(__file__).parent / "binding")
@spec.environment()
def take(world: World) -> None:
    """Take one. */ \\" """
    if CHECK and world.used == 2:
        return
    if world.used > 3:
        world.used = 0
    world.used += 1
@spec.environment()
def give(world: World) -> None:
    require(world.used > 0)
    world.used -= 1
@spec.action()
def idle(world: World) -> None:
    require(world.used > 3)
@spec.always("fits")
def fits(world: World) -> bool:
    return world.used <= 2
'''
BINDING = {
    "command.j2": "go test . -run '^{{ test }}$'\n",
    "driver/shimcheck_driver_test.go": """package counter

var actions = map[string]func(*Counter){"take": (*Counter).Take, "give": (*Counter).Give}
""",
    "regression/shimcheck_NAME_test.go.j2": """package counter

import "testing"

func {{ test }}(t *testing.T) {
	var c Counter
{% for step in steps %}
	// {{ step.title | go_comment }}
	actions[{{ step.action | go_string }}](&c)
{% endfor %}
	if c.used > 2 {
		t.Fatal({{ properties | first | go_string }}, "is violated")
	}
}
""",
    "conformance/testdata/NAME.jsonl.j2": "{{ walks }}\n",
    "conformance/shimcheck_NAME_test.go.j2": """package counter

import (
	_ "embed"
	"encoding/json"
	"strings"
	"testing"
)

//go:embed testdata/{{ name }}.jsonl
var {{ name }} string

func {{ test }}(t *testing.T) {
	var c Counter
	var step struct {
		Action  string
		Changed struct{ Used int }
	}
	for _, line := range strings.Fields({{ name }}[strings.Index({{ name }}, "\\n"):]) {
		if err := json.Unmarshal([]byte(line), &step); err != nil {
			t.Fatal(err)
		}
		if actions[step.Action](&c); c.used != step.Changed.Used {
			t.Fatal("differs after", line)
		}
	}
}
""",
}
COUNTER = """package counter

type Counter struct{ used int }

func (c *Counter) Give() { c.used-- }
func (c *Counter) Take() { c.used = min(c.used+1, %d) }
"""
TAKE = ("take", {})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in {"counter.py": SPEC, **{f"binding/{name}": text for name, text in BINDING.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    write_trace(tmp_path / "trace", TAKE, TAKE, TAKE, spec="counter")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def export(cli, *flags):
    return cli("export", "trace", "--spec=counter.py", "--to=go", *flags)


def conformance(cli, *flags):
    return cli("conformance", "--spec=counter.py", "--walks=1", "--steps=50", *flags)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_the_printed_commands_tell_the_defect_from_its_repair(cli, folder):
    program("go")
    results = [
        export(cli, "--out=code"),
        conformance(cli, "--out=code"),
        conformance(cli, "--out=code", "--with=check"),
    ]
    (folder / "code/go.mod").write_text("module counter\n\ngo 1.21\n")
    statuses = []
    for limit in (3, 2):
        (folder / "code/counter.go").write_text(COUNTER % limit)
        statuses.append([go(folder / "code", *shlex.split(result.out))[0] for result in results])
    assert statuses == [[1, 0, 1], [0, 1, 0]]
    assert go(folder / "code", "gofmt", "-l", ".") == (0, "")


def test_exports_share_the_driver_and_are_the_same_each_time(cli, folder):
    for out in ("one", "other", "other"):
        assert (export(cli, "--out", out).status, conformance(cli, "--out", out).status) == (0, 0)
    assert files(folder / "one") == files(folder / "other")
    assert len(files(folder / "one")) == 4


def use_another_binding(folder, listing):
    (folder / "other").mkdir()
    (folder / "binding/driver").rename(folder / "other/driver")
    (folder / "other/regression").mkdir()
    for name in ("shimcheck_shared_test.go", "shimcheck_NAME_other_test.go"):
        (folder / "other/regression" / name).write_text("package counter\n")
    (folder / "binding/uses.txt").write_bytes(listing.encode())


def test_a_binding_gets_the_files_of_one_that_it_uses_but_not_its_test(cli, folder):
    assert export(cli, "--out=alone").status == 0
    use_another_binding(folder, "\ufeff\r\n ../other \r\n")
    assert export(cli, "--out=code").status == 0
    written = files(folder / "code")
    assert written.pop("shimcheck_shared_test.go")
    assert written == files(folder / "alone")


def test_a_binding_that_is_not_there_is_named_with_its_line(cli, folder):
    use_another_binding(folder, "../other\n../missing\n")
    result = export(cli, "--out=code")
    assert (result.status, "uses.txt:2: '../missing' is no binding" in result.err) == (2, True)


def test_two_bindings_cannot_write_one_file(cli, folder):
    use_another_binding(folder, "../other\n")
    (folder / "binding/regression/shimcheck_shared_test.go").write_text("package mine\n")
    result = export(cli, "--out=code")
    assert (result.status, "both write shimcheck_shared_test.go" in result.err) == (2, True)


def test_nothing_is_written_if_one_file_is_not_ours(cli, folder):
    (folder / "code").mkdir()
    (folder / "code/shimcheck_driver_test.go").write_text("package mine\n")
    result = export(cli, "--out=code")
    assert (result.status, "shimcheck did not write it" in result.err) == (2, True)
    assert files(folder / "code") == {"shimcheck_driver_test.go": "package mine\n"}


@pytest.mark.parametrize("flags", [[], ["--out=one_test.go"], ["--out=counter.py"]])
def test_a_driver_needs_a_folder(cli, folder, flags):
    result = export(cli, *flags)
    assert (result.status, "Give --out DIR" in result.err) == (2, True)


def test_a_mistake_in_a_template_points_to_its_line(cli, folder):
    (folder / "binding/regression/shimcheck_NAME_test.go.j2").write_text("package counter\n{{ stepz }}\n")
    result = export(cli, "--out=code")
    assert (result.status, "shimcheck_NAME_test.go.j2:2: UndefinedError" in result.err) == (2, True)


def test_walks_say_what_they_cover(cli, folder):
    shown = conformance(cli, "--out=code", "--with=check").err
    assert "50 steps in 1 run from the initial state, over 5 different transitions" in shown
    assert "Actions covered: 2 of 3" in shown
    assert "Never taken: idle. Never enabled at this size, by an exhaustive search of 3 states." in shown
    assert "Branches covered: 3 of 4" in shown
    assert "counter.py:14 never true: if world.used > 3:" in shown
    [walks] = (folder / "code/testdata").iterdir()
    header, first, *others = map(json.loads, walks.read_text().splitlines())
    assert (header["changes"], header["initial"], len(others)) == (["check"], {"used": 0}, 49)
    assert first == {"walk": 0, "action": "take", "args": {}, "changed": {"used": 1}}


def test_too_many_steps_are_refused(cli, folder):
    result = conformance(cli, "--out=code", "--walks=30000")
    assert (result.status, "limit of 1,000,000 steps" in result.err) == (2, True)
