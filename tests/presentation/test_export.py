"""ITF and Mermaid, and what every command that writes a file does to the files around it."""

import errno
import json
import os
import re
from pathlib import Path

import pytest
from exporting import ARRIVE, ASSUME, FORGET, HOSTILE, OFF, ON, write_lamp, write_trace
from itf_py import trace_from_json


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "trace.jsonl", ARRIVE, ASSUME, FORGET)


@pytest.fixture
def export(cli):
    def run(trace, to, *flags):
        output = cli("export", trace, "--to", to, *flags)
        assert (output.status, output.err) == (0, "")
        return trace_from_json(output.json) if to == "itf" else [line.strip() for line in output.out.splitlines()]

    return run


@pytest.fixture
def deadlock(cli, tmp_path):
    cli("--spec=queue-rlock", "--property=no-deadlock", "--engine=explore", "--out", tmp_path)
    return tmp_path / "queue-rlock.no-deadlock.jsonl"


def recorded(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def plain(value):
    """What itf-py read, as a trace file has it."""
    if type(value).__name__ in ("Some", "Nothing"):
        return value[0] if value else None
    if hasattr(value, "_asdict"):
        # A message of a union is a variant, which has its tag for a class name.
        name, fields = type(value).__name__, plain(value._asdict())
        return fields if name == "Rec" else {name: fields}
    if hasattr(value, "items"):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, frozenset):
        return sorted(value)
    return list(map(plain, value)) if isinstance(value, list) else value


def assert_same_steps(read, expected):
    steps = [state.meta | {"state": plain(state.values)} for state in read.states[1:]]
    assert [[step[key] for key in ("action", "args", "state")] for step in steps] == [
        [step[key] for key in ("action", "args", "state")] for step in expected
    ]
    assert set(read.vars) == set(read.states[0].values)


def test_itf_of_the_cache_has_maps_sets_and_options(export, trace):
    read = export(trace, "itf")
    assert (read.loop, [state.meta["index"] for state in read.states]) == (None, [0, 1, 2, 3])
    first, last = (read.states[index].values["pods"]["pod1"] for index in (0, 3))
    assert (type(first.assigned).__name__, first.on_nodes) == ("Nothing", frozenset())
    assert (last.assigned.value, last.on_nodes, last.assumed) == ("node1", frozenset({"node1"}), False)


def test_itf_of_the_shim_has_its_queues(cli, export, tmp_path):
    flags = ["--without=YUNIKORN-3355", "--nodes=1", "--size=removals=0", "--property=bound-task-is-bound"]
    output = cli("--spec=shim", "--revision=fixed", *flags, "--engine=explore", "--format=json", "--out", tmp_path)
    steps = output.json["runs"][0]["properties"][0]["trace"]
    [path] = tmp_path.iterdir()
    assert any("[{" in json.dumps(step["state"]) for step in steps)
    assert_same_steps(export(path, "itf"), steps)


def test_itf_of_goroutines(export, deadlock):
    assert_same_steps(export(deadlock, "itf"), recorded(deadlock))


@pytest.mark.parametrize(("loop", "lamps"), [(1, ["new", "on", "off"]), (3, ["new", "on", "off", "on"])])
def test_itf_of_a_lasso_has_each_state_of_the_loop_once(export, tmp_path, loop, lamps):
    path = write_trace(tmp_path / "t", ON, OFF, ON, spec="lamp", loop=loop)
    read = export(path, "itf", "--spec", write_lamp(tmp_path))
    assert (read.loop, [state.values["lamp"].split()[0] for state in read.states]) == (loop, lamps)


def test_quint_gets_its_own_none_and_the_action_taken(cli, trace):
    none = {"tag": "None", "value": {"#tup": []}}
    document, ordinary = (cli("export", trace, "--to", to) for to in ("quint", "itf"))
    assert document.json["vars"] == [*ordinary.json["vars"], "mbt::actionTaken", "mbt::nondetPicks"]
    states = document.json["states"]
    assert [state.pop("mbt::actionTaken") for state in states] == ["init", "update_pod", "assume", "forget"]
    picks = [state.pop("mbt::nondetPicks") for state in states]
    assert picks[0] == dict.fromkeys(["pod", "node", "phase", "all_bound"], none)
    given = {"pod": "pod1", "node": none, "phase": "Pending"}
    assert picks[1] == picks[0] | {name: {"tag": "Some", "value": value} for name, value in given.items()}
    assert '"Nothing"' in ordinary.out
    assert states == json.loads(ordinary.out.replace('{"tag": "Nothing", "value": {}}', json.dumps(none)))["states"]


def test_quint_gets_every_step_of_a_loop(cli, tmp_path):
    trace = write_trace(tmp_path / "trace.jsonl", ON, OFF, ON, spec="lamp", loop=1)
    document = cli("export", trace, "--to=quint", "--spec", write_lamp(tmp_path)).json
    assert [state["mbt::actionTaken"] for state in document["states"][document["loop"] :]] == ["turn_off", "turn_on"]


def test_a_loop_that_does_not_close_is_refused(cli, tmp_path):
    output = cli("export", write_trace(tmp_path / "t", ARRIVE, ASSUME, loop=1), "--to=itf")
    assert (output.status, output.out) == (2, "")
    assert "do not return" in output.err


def test_mermaid_has_an_arrow_for_each_step_and_ends_in_the_violation(export, trace):
    lines = export(trace, "mermaid", "--property=unbound-unassigned")
    assert lines[0] == "sequenceDiagram"
    assert {"participant p1 as Environment", "participant p2 as SchedulerCache"} <= set(lines)
    assert [line[:11] for line in lines if "->>" in line] == ["p1->>p2: 1.", "p2->>p2: 2.", "p2->>p2: 3."]
    assert "assumed" in lines[-2]
    assert lines[-1] == "Note over p1: unbound-unassigned is violated for pod1 (finding 1)"


def test_mermaid_has_a_participant_for_each_goroutine(export, deadlock):
    lines = export(deadlock, "mermaid")
    assert [line.split()[-1] for line in lines if line.startswith("participant")] == ["rest", "writer"]
    assert sum("->>" in line for line in lines) == len(recorded(deadlock))


def test_mermaid_keeps_a_specs_words_as_text_and_draws_the_loop(export, tmp_path):
    path = write_trace(tmp_path / "t", ON, OFF, ON, spec="lamp", loop=1)
    _, _, *lines = export(path, "mermaid", "--spec", write_lamp(tmp_path))
    start = lines.index("loop for ever")
    assert re.findall(r"->>p\d: (\d)", "\n".join(lines[start:])) == ["2", "3"]
    assert lines.index("end") == len(lines) - 1
    for line in lines[:start] + lines[start + 1 : -1]:
        text = re.fullmatch(r"(?:title|participant p\d as|p\d->>p\d:|Note over p\d:) (.*)", line)[1]
        assert not re.search(r"""[<>#;%$&"`\\]|wrap:""", re.sub(r"#\d+;|<br/>", "", text)), line
    assert f"1. {HOSTILE}" in re.sub(r"#(\d+);", lambda code: chr(int(code[1])), "\n".join(lines))


@pytest.fixture(params=["export", "conformance", "report"])
def write(request, cli, trace):
    """Runs a command so that it writes the given index.html."""
    words = {
        "export": [trace, "--to=mermaid"],
        "conformance": ["--walks=1", "--steps=2"],
        "report": ["--spec", write_lamp(trace.parent), "--revision=fixed", "--property=dark"],
    }[request.param]
    return lambda path: cli(request.param, *words, "--out", path.parent if request.param == "report" else path)


def contents(folder):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_only_its_own_output_is_replaced(write, tmp_path):
    ours = tmp_path / "new" / "folder" / "index.html"
    assert write(ours).status == 0
    written = ours.read_bytes()
    ours.write_bytes(written + b"stale")
    assert (write(ours).status, ours.read_bytes()) == (0, written)
    assert list(ours.parent.iterdir()) == [ours]

    obstacles = {
        "foreign": lambda path: path.write_text("mine"),
        "empty": Path.touch,
        "folder": Path.mkdir,
        "link": lambda path: path.symlink_to(ours),
        "dangling": lambda path: path.symlink_to(tmp_path / "nowhere"),
        "pipe": os.mkfifo,
    }
    for name, make in obstacles.items():
        (tmp_path / name).mkdir()
        make(tmp_path / name / "index.html")
        before = contents(tmp_path)
        output = write(tmp_path / name / "index.html")
        assert (output.status, contents(tmp_path)) == (2, before), name
        assert "shimcheck did not write it" in output.err
    assert "is a file, not a folder" in write(ours / "index.html").err


def test_a_full_disk_leaves_the_earlier_output_whole(write, tmp_path, monkeypatch):
    def half(path, text, **_):
        path.write_bytes(text[:50].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path / "index.html")
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "write_text", half)
    output = write(tmp_path / "index.html")
    assert (output.status, contents(tmp_path)) == (2, before)
    assert "No space left" in output.err


def test_the_trace_itself_is_not_replaced(cli, trace):
    before = trace.read_bytes()
    assert (cli("export", trace, "--to=itf", "--out", trace).status, trace.read_bytes()) == (2, before)


@pytest.mark.parametrize("to", ["go", "itf", "mermaid"])
def test_a_trace_that_does_not_conform_writes_nothing(cli, tmp_path, to):
    output = cli("export", write_trace(tmp_path / "t", ASSUME), "--to", to, "--out", tmp_path / "out" / "file")
    assert (output.status, (tmp_path / "out").exists()) == (1, False)
    assert "is not enabled" in output.err


def test_a_picture_that_fails_names_its_line_and_writes_nothing(cli, tmp_path):
    spec = write_lamp(tmp_path)
    spec.write_text(spec.read_text().replace("WORDS: world.lamp", "WORDS: world.lump"))
    output = cli("report", "--spec", spec, "--out", tmp_path / "site")
    assert (output.status, (tmp_path / "site").exists()) == (2, False)
    assert re.search(r"lamp.py:\d+: .*lump", output.err)
