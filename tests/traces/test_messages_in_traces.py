"""Messages go by name in every form of a trace, and are read back."""

import json

import pytest

SPEC = """
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

Small = Annotated[int, Range(0, 1)]

class Ask(NamedTuple):
    pod: Pod

class Grant(NamedTuple):
    pod: Pod
    n: Small

class Stop(NamedTuple): ...

Message = Ask | Grant | Stop

class World(Record):
    sent: set[Message]
    line: Annotated[Queue[Message], Capacity(3, blocks=True)]
    last: Message | None
    on: dict[Small, bool]
    granted: set[Pod]

spec = Spec("net", World, sizes={"pods": 2})

@spec.environment()
def ask(w: World, pod: Pod):
    w.sent.add(Ask(pod))

@spec.action()
def receive(w: World, message: Message):
    require(message in w.sent)
    w.last = message
    match message:
        case Ask(pod):
            w.sent.add(Grant(pod, 1))
            w.line.push(Stop())
            w.line.push(message)
        case Grant(pod, n):
            w.on[n] = True
            w.granted.add(pod)
            if len(w.line) > 1:
                del w.line[1]

@spec.always("never-granted")
def never_granted(w: World):
    return not w.granted

@spec.always("asked-first")
def asked_first(w: World, pod: Pod):
    return pod not in w.granted or Ask(pod) in w.sent
"""
SMALL_WORLD = """
class World(Record):
    granted: set[Pod]

spec = Spec("alone", World, sizes={"pods": 1})
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "net.py").write_text(SPEC)
    return tmp_path / "net.py"


@pytest.fixture
def trace(cli, spec, tmp_path):
    cli("--spec", spec, "--engine", "explore", "--property", "never-granted", "--out", tmp_path)
    return tmp_path / "net.never-granted.jsonl"


def test_text(cli, spec):
    out = cli("--spec", spec, "--engine", "explore", "--verbose").out
    for line in ("receive(Ask(pod1))", "line [] → [Stop, Ask(pod1)]", "last Ask(pod1) → Grant(pod1, n=1)"):
        assert line in out


def test_json_is_read_back(cli, spec, trace):
    last = json.loads(trace.read_text().splitlines()[-1])
    grant = {"Grant": {"pod": "pod1", "n": 1}}
    assert last["args"] == {"message": grant}
    assert last["state"]["sent"] == [{"Ask": {"pod": "pod1"}}, grant]
    assert last["state"]["on"] == {"0": False, "1": True}
    status, out, _ = cli("replay", "--spec", spec, trace)
    assert status == 1 and "Conforms: the model takes all 3 steps." in out


def test_another_class_does_not_conform(cli, spec, trace):
    trace.write_text(trace.read_text().replace('"last":{"Ask":{"pod":"pod1"}}', '"last":{"stop":{}}'))
    assert "last is Stop in the trace, Ask(pod1) in the model" in cli("replay", "--spec", spec, trace).out


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ('{"Aks":{"pod":"pod1"}}', "args.message cannot be of the class 'Aks'. Did you mean Ask?"),
        ('{"Ask":{}}', "args.message.Ask lacks pod"),
        ('{"Ask":{"pod":null}}', 'args.message.Ask.pod is null, but must be one of "pod1", "pod2"'),
        ("null", 'args.message is null, but must be {"Ask": {...}} or {"Grant": {...}} or {"Stop": {...}}'),
    ],
)
def test_a_bad_message_in_a_file(cli, spec, trace, given, error):
    trace.write_text(trace.read_text().replace('"message":{"Ask":{"pod":"pod1"}}', f'"message":{given}'))
    status, _, err = cli("replay", "--spec", spec, trace)
    assert status == 2 and error in " ".join(err.split())


def test_itf(cli, spec, trace):
    state = json.loads(cli("export", "--spec", spec, "--to", "itf", trace).out)["states"][2]
    ask = {"tag": "Ask", "value": {"pod": "pod1"}}
    assert state["line"] == [{"tag": "Stop", "value": {}}, ask]
    assert state["last"] == {"tag": "Some", "value": ask}
    assert state["sent"]["#set"][0] == ask
    assert state["on"] == {"#map": [[{"#bigint": "0"}, False], [{"#bigint": "1"}, False]]}


def test_the_report_follows_a_deleted_message(cli, spec, tmp_path):
    cli("report", "--spec", spec, "--property", "never-granted", "--out", tmp_path / "report")
    stop = {"name": "Stop", "queue": "line", "sent": 2, "taken": None}
    assert json.dumps([stop, stop | {"name": "Ask(pod1)", "taken": 3}]) in (tmp_path / "report/index.html").read_text()


def test_a_proof_covers_every_size(cli, spec):
    (run,) = cli("prove", "--spec", spec, "--property", "asked-first", "--format", "json").json["runs"]
    assert [known["verdict"] for known in run["properties"]] == ["proven"]


def test_the_step_that_defeats_a_proof_names_its_message(cli, tmp_path):
    last = """
@spec.action()
def take(w: World, message: Ask | Stop, other: Pod):
    match message:
        case Ask(pod) if pod is not other:
            w.granted.add(pod)

@spec.always("alone")
def alone(w: World):
    return not w.granted
"""
    (tmp_path / "alone.py").write_text(SPEC.partition("class World")[0] + SMALL_WORLD + last)
    assert "take(Ask(pod" in cli("prove", "--spec", tmp_path / "alone.py").out
