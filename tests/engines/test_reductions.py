"""`--reduce` and `--first`, as a user meets them, and the soak's hold on each reduction."""

from pathlib import Path

import pytest
import soak
from random_models import pipelines
from reduced_search import compare_reductions

from checker import verify
from checker.engines.native import lone_steps
from checker.reductions import dead_fields, footprints
from checker.runs import reducing

WORKERS = """
from typing import Annotated

from checker import Range, Record, Sort, Spec, require

class Worker(Sort, size="workers"): ...

class World(Record):
    at: dict[Worker, Annotated[int, Range(0, 5)]]
    read: dict[Worker, Annotated[int, Range(0, "workers")]]
    total: Annotated[int, Range(0, "workers")]
    blink: bool

spec = Spec("workers", World, sizes={"workers": 3})

@spec.action()
def prepare(w: World, worker: Worker) -> None:
    require(w.at[worker] < 3)
    w.at[worker] += 1

@spec.action()
def load(w: World, worker: Worker) -> None:
    require(w.at[worker] == 3)
    w.read[worker], w.at[worker] = w.total, 4

@spec.action()
def store(w: World, worker: Worker) -> None:
    require(w.at[worker] == 4)
    w.total, w.at[worker] = w.read[worker] + 1, 5

@spec.environment()
def flicker(w: World) -> None:
    w.blink = not w.blink

@spec.at_rest("counted")
def counted(w: World) -> bool:
    return w.total == len(Worker)

@spec.always("below-two")
def below_two(w: World) -> bool:
    return w.total < 2

@spec.always("bounded")
def bounded(w: World) -> bool:
    return w.total <= len(Worker)
"""
SPINNING = """
@spec.action()
def spin(w: World) -> None:
    w.blink = not w.blink

@spec.eventually("all-counted")
def all_counted(w: World) -> bool:
    return w.total == len(Worker)
"""


@pytest.fixture
def spec(tmp_path):
    (file := tmp_path / "workers.py").write_text(WORKERS, encoding="utf-8")
    return file


def test_the_verdicts_stay_and_the_output_says_what_was_reduced(spec):
    plain, reduced = verify(spec), verify(spec, reduce=True)
    assert plain.verdicts == reduced.verdicts == {"counted": "violated", "below-two": "violated", "bounded": "holds"}
    assert (plain.json["reductions"], reduced.json["reductions"]) == (
        [],
        ["partial-order", "dead-fields", "unused-fields"],
    )
    assert reduced.json["states"] * 5 < plain.json["states"]
    assert "--reduce" not in plain.text
    text = " ".join(reduced.text.split())
    assert "may not be a shortest one" in text and "while dead: read." in text and "depends on them: blink." in text


def test_a_trace_through_skipped_states_replays(cli, spec, tmp_path):
    assert cli("--spec", spec, "--reduce", "--engine=explore", "--out", tmp_path).status == 1
    replayed = cli("replay", tmp_path / "workers.counted.jsonl", "--spec", spec)
    assert replayed.status == 1 and "counted" in replayed.out


def test_a_loop_is_repeated_until_a_dropped_field_comes_back(spec):
    spec.write_text(WORKERS + SPINNING, encoding="utf-8")
    found = verify(spec, reduce=True, properties=["all-counted"], engine="explore")
    assert found.verdicts == {"all-counted": "violated"} and "partial-order" not in found.json["reductions"]
    assert [step["action"] for step in found.json["properties"][0]["trace"]].count("spin") == 2
    assert any("progress and deadlock need every order" in note for note in found.json["notes"])


NOTING = """
class Names:
    def __getitem__(self, key):
        return {known: str(known) for known in Worker}[key]

NAMES = Names()

@spec.action()
def tell(w: World, worker: Worker) -> None:
    require(w.at[worker] > 0)
    note(f"the last was {NAMES[w.last]}")
"""


def test_a_note_may_read_a_field_that_is_dropped(spec):
    text = WORKERS.replace("    blink: bool", "    blink: bool\n    last: Worker | None")
    text = text.replace("Spec, require", "Spec, note, require").replace("+= 1", "+= 1\n    w.last = worker")
    spec.write_text(text + NOTING, encoding="utf-8")
    found = verify(spec, reduce=True, engine="explore", properties=["bounded"])
    assert found.ok and "last" in found.json["notes"][2]


HANDOVER = """
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...

class Node(Sort, size="nodes"): ...

class Ask(NamedTuple):
    pod: Pod

class Box(Record):
    pods: Annotated[Queue[Pod], Capacity(2)]

class World(Record):
    # With a row for each node, these two lie side by side in one word.
    seen: set[Pod]
    lost: bool
    ready: set[Node]
    at: Annotated[int, Range(0, 3)]
    message: Ask | None
    box: Box
    spare: Box

spec = Spec("handover", World, sizes={{"pods": 2, "nodes": 3}})

@spec.action()
def send(w: World, pod: Pod) -> None:
    require(w.at == 0)
    {send}
    w.at = 1

@spec.action()
def take(w: World, pod: Pod) -> None:
    require(w.at == 1)
    {take}
    w.at = 2

@spec.action()
def finish(w: World) -> None:
    require(w.at == 2)
    w.at = 3

@spec.always("whole")
def whole(w: World) -> bool:
    return not w.lost
"""


def handover_verdicts(spec, send, take):
    spec.write_text(HANDOVER.format(send=send, take=take), encoding="utf-8")
    # With a depth there is no partial order, so each state is stored and audited.
    return verify(spec, reduce=True, engine="explore", depth=9).verdicts


@pytest.mark.parametrize(
    ("send", "take"),
    [
        ("w.box.pods.push(pod)", "w.seen.add(w.box.pods.pop())"),
        ("w.message = Ask(pod)", "require(isinstance(w.message, Ask)); w.seen.add(w.message.pod)"),
    ],
)
def test_a_write_of_a_dropped_field_spoils_no_other(spec, send, take):
    assert handover_verdicts(spec, send, take) == {"whole": "holds"}


def test_a_dead_queue_does_not_lose_its_length_and_keep_its_items(spec):
    send, take = "w.box.pods.push(pod); w.spare = w.box", "require(w.spare.pods[0] == pod)"
    assert handover_verdicts(spec, send, take) == {"whole": "holds"}


def test_a_pipeline_is_drained_at_once():
    sizes = {"last_producer": 3, "items": 4, "stages": 3}
    found = verify(Path(__file__).parents[2] / "benchmarks" / "pipeline.py", reduce=True, engine="explore", size=sizes)
    assert found.ok and found.json["states"] <= 5**4  # how many items each producer has sent


def test_a_depth_keeps_its_meaning(spec):
    found = verify(spec, reduce=True, depth=9, properties=["below-two"], engine="explore")
    assert found.verdicts == {"below-two": "holds-to-depth"}


def test_the_memory_limit_suggests_it(cli):
    output = cli("--spec=cache", "--pods=6", "--nodes=3", "--max-memory=1M", "--engine=explore")
    assert output.status == 3 and "Try --reduce" in output.out


def test_first_stops_at_a_violation_and_claims_nothing_else(cli, spec):
    output = cli("--spec", spec, "--spec=cache", "--first", "--format=json")
    [run] = output.json["runs"]
    verdicts = {found["name"]: found["verdict"] for found in run["properties"]}
    assert (output.status, verdicts) == (
        1,
        {"counted": "inconclusive", "below-two": "violated", "bounded": "inconclusive"},
    )
    assert (run["complete"], run["covered_depth"], len(run["properties"][1]["trace"])) == (False, 10, 10)
    assert [skipped["spec"] for skipped in output.json["skipped"]] == ["cache"]


def test_first_is_not_stopped_by_a_state_at_rest(cli):
    flags = (
        "--spec=shim --spec=cache --revision=fixed --nodes=1 --size=removals=0 --first --engine=explore --format=json"
    )
    output = cli(*flags.split())
    assert output.status == 0 and [run["complete"] for run in output.json["runs"]] == [True, True]


def test_first_goes_past_a_known_finding(cli):
    output = cli("--spec=cache", "--revision=master", "--only-new", "--first", "--engine=explore", "--format=json")
    assert output.status == 0 and output.json["runs"][0]["complete"] and output.json["runs"][0]["known"]


@pytest.mark.parametrize("flag", ["--reduce", "--first"])
def test_they_need_the_explorer(cli, flag):
    output = cli(flag, "--simulate")
    assert output.status == 2 and flag in output.err


def compare(folder, seed):
    (path := folder / f"pipeline_{seed}.py").write_text(pipelines.source(seed), encoding="utf-8")
    return compare_reductions(*soak.accept(path, may_refuse=False))


def test_each_reduction_agrees_on_random_pipelines(tmp_path):
    assert {name for seed in range(12) for name in compare(tmp_path, seed)} == soak.REDUCTIONS.keys()


def overlook_properties(monkeypatch):
    real = footprints.families
    monkeypatch.setattr(footprints, "families", lambda model: [family for family in real(model) if family.action])


def overlook_queues(monkeypatch):
    monkeypatch.setattr(lone_steps._Watching, "_read_queue", lambda *arguments: None)


def hurry_the_environment(monkeypatch):
    monkeypatch.setattr(reducing, "may_be_hurried", lambda system: system.actions)


def overlook_steps_that_keep_a_field(monkeypatch):
    monkeypatch.setattr(dead_fields, "_closed", lambda uses, var, control, values: values)


def drop_a_field_that_matters(monkeypatch):
    real = reducing.relevant
    monkeypatch.setattr(reducing, "relevant", lambda model: real(model) - {model.variables[-1]})


FAULTS = [
    drop_a_field_that_matters,
    overlook_steps_that_keep_a_field,
    overlook_properties,
    overlook_queues,
    hurry_the_environment,
]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("fault", FAULTS)
def test_an_unsound_reduction_makes_the_soak_fail(tmp_path, monkeypatch, fault):
    fault(monkeypatch)
    differences = (soak.examine(0, index, tmp_path).difference for index in range(1, 2000, soak.REDUCED_EVERY))
    assert any(differences)


def test_the_audit_of_a_run_meets_a_field_that_is_wrongly_cleared(cli, spec, monkeypatch):
    monkeypatch.setattr(
        reducing, "unused_fields", lambda model, needed: [v for v in model.variables if v.name == "read"]
    )
    output = cli("--spec", spec, "--reduce", "--engine=explore", "--property=bounded")
    assert output.status == 2 and "clears a field that matters" in output.err
