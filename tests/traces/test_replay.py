"""`check replay`, on walks recorded from upstream's Go code and on traces that people type."""

import json
from pathlib import Path

import pytest

DATA = Path(__file__).parents[1] / "data"
WALKS = [DATA / "v1.9.0.walk.jsonl", DATA / "master+3355.walk.jsonl"]

HEADER = '{"format":1,"spec":"cache"}\n'
FORGOTTEN = (
    HEADER
    + '{"action":"update_pod","args":{"pod":"pod1","node":null,"phase":"Pending"}}\n'
    + '{"action":"assume","args":{"pod":"pod1","node":"node1","all_bound":false}}\n'
    + '{"action":"forget","args":{"pod":"pod1"},"state":{"pods":{"pod1":{"node_name":"node1"}}}}\n'
)


def steps_of(walk):
    return [json.loads(line) for line in walk.read_text().splitlines()[1:]]


@pytest.fixture
def replay(cli, tmp_path):
    def run(text, *words):
        path = tmp_path / "trace.jsonl"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("replay", path, "--format=json", *words)

    return run


@pytest.mark.parametrize("walk", WALKS, ids=lambda path: path.name)
def test_a_recorded_walk_conforms_with_the_recorded_violations(cli, walk):
    output, steps = cli("replay", walk, "--format=json"), steps_of(walk)
    result = output.json
    assert (result["conforms"], result["steps"], result["mismatch"]) == (True, len(steps), None)
    recorded = {(number, name) for number, step in enumerate(steps, 1) for name in step["violated"]}
    found = {(entry["step"], entry["property"]) for entry in result["violations"]}
    assert {(number, name) for number, name in found if name != "matches-reference"} == recorded
    assert output.status == (1 if found else 0)


@pytest.mark.parametrize(("walk", "revision"), [(WALKS[0], "master"), (WALKS[0], "fixed"), (WALKS[1], "v1.9.0")])
def test_a_walk_does_not_conform_on_another_revision(cli, replay, walk, revision):
    output = cli("replay", walk, "--revision", revision, "--format=json")
    mismatch = output.json["mismatch"]
    assert (output.status, output.json["conforms"]) == (1, False)
    first = mismatch["differences"][0]
    _, pod, field = first["field"].split(".")
    assert steps_of(walk)[mismatch["step"] - 1]["state"]["pods"][pod][field] == first["trace"] != first["model"]

    before = "".join(walk.read_text().splitlines(keepends=True)[: mismatch["step"]])
    assert replay(before, "--revision", revision).json["conforms"]
    text = cli("replay", walk, "--revision", revision).out
    assert f"Does not conform: step {mismatch['step']} " in text
    assert all(name in text for name in mismatch["fields"])


def test_a_typed_schedule_shows_what_it_breaks(replay):
    output = replay(FORGOTTEN, "--property=unbound-unassigned")
    violations = [{"step": 3, "property": "unbound-unassigned", "finding": "1"}]
    assert output.status == 1
    assert output.json == {"conforms": True, "steps": 3, "mismatch": None, "violations": violations}


@pytest.mark.parametrize("flag", ["--revision=fixed", "--with=YUNIKORN-3355"])
def test_actions_only_tries_a_counterexample_on_a_fix(replay, flag):
    mismatch = replay(FORGOTTEN, flag).json["mismatch"]
    assert (mismatch["step"], mismatch["fields"]) == (3, ["pods.pod1.node_name"])
    assert replay(FORGOTTEN, flag, "--actions-only").status == 0


def test_a_step_that_is_not_enabled(replay):
    output = replay(HEADER + '{"action":"forget","args":{"pod":"pod1"}}', "--actions-only")
    assert output.status == 1
    assert (output.json["mismatch"]["step"], output.json["mismatch"]["reason"]) == (1, "is not enabled")


def test_violated_in_the_file_is_not_compared(replay):
    assert replay(HEADER + '{"action":"remove_node","args":{"node":"node1"},"violated":["views-agree"]}').status == 0


def test_changes_in_the_header_outrank_its_revision(replay):
    def on_fixed(more):
        return replay(FORGOTTEN.replace('"cache"', f'"cache","revision":"fixed"{more}')).json["conforms"]

    assert on_fixed(',"changes":[]')
    assert not on_fixed("")


@pytest.mark.parametrize("key", ["with", "changes"])
def test_another_revision_replaces_the_repairs_and_keeps_the_what_ifs(replay, key):
    header = json.dumps({"format": 1, "spec": "tasks", key: ["YUNIKORN-3355", "lost-reply"]})
    assert replay(header, "--revision=master", "--format=text").out.startswith("tasks on master with lost-reply (")


@pytest.mark.parametrize(
    "data",
    [
        FORGOTTEN.replace("\n", "\r\n"),
        "\ufeff" + FORGOTTEN,
        FORGOTTEN.replace("\n", "\n\n  ").rstrip(),
        FORGOTTEN.replace("pod1", "Pod1").replace("action", "Action").replace("Pending", "pending"),
    ],
    ids=["crlf", "bom", "blank-lines", "letter-case"],
)
def test_the_way_a_file_was_saved_changes_nothing(replay, data):
    assert replay(data) == (1, replay(FORGOTTEN).out, "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (FORGOTTEN[:-20], ":4: not valid JSON"),
        (FORGOTTEN.encode("utf-16"), "not UTF-8"),
        (FORGOTTEN.removeprefix(HEADER), ":1: the first line must be a header"),
        (HEADER + "[]", ":2: a step must be a JSON object"),
        *(
            (FORGOTTEN.replace(old, new), message)
            for old, new, message in [
                ('"format":1', '"format":2', ":1: this is trace format 2"),
                ('"cache"', '"cash"', ":1: unknown spec 'cash'"),
                ('"cache"', '"cache","revision":"v2"', ":1: unknown revision 'v2'"),
                ('"cache"', '"cache","with":"YUNIKORN-3355"', 'is "YUNIKORN-3355", but must be a list'),
                ('"cache"', '"cache","size":{"pods":0}', ":1: pods must be between 1 and"),
                ('"cache"', '"cache","size":{"pods":"2"}', '"size" in the header'),
                ('"forget"', '"forgot"', ":4: cache has no action 'forgot'. Did you mean forget"),
                ('"pod1","node":null', '"pod3","node":null', ':2: args.pod is "pod3", but must be one of'),
                (',"all_bound":false', "", "lacks all_bound"),
                ("Pending", "Pendíng", 'is "Pendíng", but'),
                ("false", '"no"', "must be true or false"),
                ("false", "False", ":3: not valid JSON"),
                ('"state"', '"stat"', "Did you mean state"),
                ("node_name", "nodename", "Did you mean node_name"),
                ('"node":null', '"node":null,"node":"node1"', "given twice"),
            ]
        ),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_bad_file_gives_one_message(replay, data, message):
    status, out, err = replay(data)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "trace.jsonl" in err
    assert message in err


def test_a_missing_file_gives_one_message(cli, tmp_path):
    path = tmp_path / "missing.jsonl"
    assert cli("replay", path) == (2, "", f"error: cannot read {path}: No such file or directory\n")
