"""Each finding in specs/findings against the models, and docs/findings.md against the findings."""

import json
import re
import shlex
from pathlib import Path

import pytest

from checker.loading.selection import installed_names, load_installed
from specs.findings import FINDINGS

ROOT = Path(__file__).parents[2]
SHOWN = [finding for finding in FINDINGS.values() if finding.command]
LONG = ("tasks", "shim", "task-fsm-lock", "accounting", "reservations", "preemption", "applications", "restart", "gang")
QUICK = ["--engine=explore", "--workers=1", "--format=json"]


def is_long(finding):
    return finding.spec in LONG


def cases(findings):
    return [pytest.param(known, id=known.id, marks=[pytest.mark.slow] * is_long(known)) for known in findings]


def search(cli, finding, *flags):
    program, *words = shlex.split(finding.command)
    assert program == "check"
    output = cli(*words, *flags, *QUICK)
    assert output.status in (0, 1), output.err
    [run] = output.json["runs"]
    [found] = run["properties"]
    assert (run["spec"], found["name"]) == (finding.spec, finding.property)
    return output.status, run, found


def step_text(step):
    values = (value if isinstance(value, str) else json.dumps(value) for value in step["args"].values())
    return " ".join([step["action"], *values])


@pytest.mark.parametrize("finding", cases(SHOWN))
def test_the_command_shows_that_finding_in_those_steps(cli, finding):
    status, run, found = search(cli, finding)
    assert (status, found["finding"]) == (1, finding.id)
    assert run["revision"] in finding.affects or finding.evidence == "refuted"
    if finding.steps:
        assert [step.partition("#")[0].strip() for step in finding.steps] == list(map(step_text, found["trace"]))


REPAIRED = [finding for finding in SHOWN if finding.repair]


@pytest.mark.parametrize("finding", cases(REPAIRED))
def test_with_its_repair_the_command_does_not_show_it(cli, finding):
    status, run, found = search(cli, finding, *(f"--with={change}" for change in finding.repair))
    assert set(finding.repair) <= set(run["changes"])
    assert status == 0 or found["finding"] not in (finding.id, None)


@pytest.mark.parametrize("finding", FINDINGS.values(), ids=FINDINGS)
def test_its_spec_lists_it_and_has_what_it_names(finding):
    spec = load_installed(finding.spec)
    assert spec.findings[finding.id] == finding
    assert finding.property in spec.properties
    assert set(finding.affects) <= spec.revisions.keys() - {"fixed"}
    assert set(finding.repair) <= spec.changes.keys()
    assert bool(finding.affects) != (finding.evidence == "refuted")
    assert finding.command or finding.evidence == "refuted"
    assert finding.cause and finding.conditions and finding.tested
    assert finding.go and all(re.fullmatch(r"(yunikorn-core/)?pkg/\S+\.go: [\w.]+(, [\w.]+)*", go) for go in finding.go)
    # Only an exported test reproduces a finding.
    assert spec.go_templates or finding.evidence != "reproduced"


def test_the_page_is_what_its_command_writes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = "findings --format markdown --out docs/findings.md"
    assert cli(*command.split()).status == 0
    written, kept = ((folder / "docs" / "findings.md").read_text(encoding="utf-8") for folder in (tmp_path, ROOT))
    assert written == kept, f"Run: check {command}"


def test_each_link_to_a_finding_has_its_anchor():
    anchors = re.findall(r'<a id="(.*?)">', (ROOT / "docs" / "findings.md").read_text(encoding="utf-8"))
    assert sorted(anchors) == sorted(f"finding-{name}" for name in FINDINGS)
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        assert set(re.findall(r"findings\.md#(finding-[^)\s]+)", page.read_text(encoding="utf-8"))) <= set(anchors), (
            page
        )


def listed(cli, *words):
    output = cli("findings", *words, "--format=JSON")
    assert output.status == 0, output.err
    return [found["id"] for found in output.json["findings"]]


def test_all_are_listed_once_and_the_worst_first(cli):
    found = cli("findings", "--format=json").json["findings"]
    assert sorted(known["id"] for known in found) == sorted(FINDINGS)
    assert [known["id"] for known in found[:4]] == ["16", "17", "18", "20"]
    ranks = [
        (known["evidence"] == "refuted", ["critical", "major", "minor"].index(known["severity"])) for known in found
    ]
    assert ranks == sorted(ranks)
    assert found[0]["command"] == FINDINGS["16"].command and found[0]["repair"] == ["check-app-state"]
    lines = cli("findings").out.splitlines()
    assert [line.split()[0] for line in lines if re.match(r"  \S", line)] == [known["id"] for known in found]
    assert len(lines) <= 2 * len(found) and max(map(len, lines)) <= 100


def test_a_revision_a_spec_or_an_id_selects_in_any_letter_case(cli):
    assert set(listed(cli, "--revision", "MASTER")) == {f.id for f in FINDINGS.values() if "master" in f.affects}
    assert listed(cli, "--spec", "Task-FSM-Lock", "--revision", "V1.9.0") == ["16", "17"]
    assert listed(cli, "yunikorn-2392") == ["YUNIKORN-2392"]
    assert listed(cli, "2", "--revision", "master") == listed(cli, "--revision", "fixed") == []
    assert cli("findings", "--revision", "fixed").out == "No known finding affects fixed.\n"
    for name in installed_names():
        assert set(listed(cli, "--spec", name)) == {f.id for f in FINDINGS.values() if f.spec == name}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("YUNIKORN-2393", "unknown finding 'YUNIKORN-2393'. Did you mean YUNIKORN-2392"),
        ("yunikorn-3355", "For that ticket, see 1 and 4."),
        ("16 --spec queue-rlock", "Choose from: YUNIKORN-2545."),
        ("--revision mastr", "Did you mean master?"),
        ("--spec shin", "Did you mean shim?"),
    ],
)
def test_an_unknown_name_gets_a_suggestion(cli, words, message):
    output = cli("findings", *words.split())
    assert (output.status, output.out) == (2, "")
    assert message in output.err


@pytest.mark.parametrize("name", ["3", "14", "20"])
def test_the_commands_of_a_ticket_write_the_test_that_its_last_one_runs(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    ticket = cli("findings", name).out
    assert FINDINGS[name].effect in ticket and all(entry in ticket for entry in FINDINGS[name].go)
    commands = re.findall(r"^    check (.*)", ticket.replace("${CHECKOUT:?}", "upstream"), re.M)
    assert [cli(*shlex.split(command)).status for command in commands] == [1, 0]
    [run] = re.findall(r'^    \(cd "\$CHECKOUT" && go test (.*)\)$', ticket, re.M)
    words = shlex.split(run)
    source = "".join(file.read_text(encoding="utf-8") for file in Path("upstream", words[0]).glob("*_test.go"))
    assert any(re.search(words[words.index("-run") + 1], test) for test in re.findall(r"func (Test\w+)", source))


def test_a_ticket_offers_no_go_test_where_the_spec_has_none(cli):
    ticket = cli("findings", "YUNIKORN-2521").out
    assert FINDINGS["YUNIKORN-2521"].command in ticket and "go test" not in ticket


OWN = """
from checker import Finding, Record, Spec

class World(Record):
    lit: bool

spec = Spec("lamp", World)

@spec.always("dark")
def dark(world: World) -> bool:
    return not world.lit

spec.finding(Finding(
    id="L-1", title="a | <script> `b` \\x1b[2J", effect="# one `<i>`\\n\\n- two [x](y) `", severity="minor",
    evidence="model", spec="elsewhere", property="dark", steps=["```"],
))
"""


def test_a_file_lists_all_of_its_own_and_their_text_stays_text(cli, tmp_path):
    markdown = pytest.importorskip("markdown_it")
    (file := tmp_path / "lamp.py").write_text(OWN, encoding="utf-8")
    assert listed(cli, "--spec", file) == ["L-1"]
    assert "\x1b" not in cli("findings", "l-1", "--spec", file).out
    page = markdown.MarkdownIt().enable("table").render(cli("findings", "--spec", file, "--format=markdown").out)
    assert "<td>a | &lt;script&gt; <code>b</code> \\x1b[2J</td>" in page
    assert "<p># one <code>&lt;i&gt;</code></p>\n<p>- two [x](y) `</p>" in page
    assert " 1 ```\n</code>" in page


@pytest.mark.parametrize("kind", ["text", "json", "markdown"])
def test_out_writes_its_own_file_again_and_no_other(cli, tmp_path, kind):
    words = ["findings", "16", "--format", kind, "--out", file := tmp_path / "out"]
    assert [cli(*words).status, cli(*words).status] == [0, 0]
    assert FINDINGS["16"].title in file.read_text(encoding="utf-8")
    file.write_text("mine", encoding="utf-8")
    assert (cli(*words).status, file.read_text(encoding="utf-8")) == (2, "mine")
