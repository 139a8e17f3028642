"""What the report derives from a trace: its messages, its lanes and its wait cycle."""

from typing import Annotated, NamedTuple

import pytest

from checker import Capacity, ModelError, Queue, Record, Sort, Spec
from checker.go import Channel, GoSpec, Mutex, WaitGroup, go
from checker.language.system import System
from checker.presentation.frames import ending_json, trace_json
from checker.results.verdicts import Trace
from checker.runs.checking import check
from checker.runs.exploring import Engine, Options

lock, group, plain, buffered = Mutex("lock"), WaitGroup("group"), Channel("plain"), Channel("jobs", 1, ("a", "b"))


class Peer(Sort, size="peers"):
    pass


class Ping(NamedTuple):
    to: Peer | None


class World(Record):
    inbox: dict[Peer, Annotated[Queue[Ping], Capacity(1)]]


def resend(world: World, peer: Peer) -> None:
    world.inbox[peer].clear()
    world.inbox[peer].push(Ping(peer))


def system_of(spec):
    return System(spec._definition, spec._definition.configure())


def deadlock(*functions):
    spec = GoSpec("test")
    for function in functions:
        spec.goroutine()(function)
    system = system_of(spec)
    [outcome] = [known for known in check(system, Options(engine=Engine.EXPLORE)).outcomes if known.trace]
    cycle = {wait["goroutine"]: wait["needs"] for wait in ending_json(system, outcome)["cycle"]}
    return trace_json(system, outcome.trace), cycle


def test_a_message_that_replaces_an_equal_one_is_another_message():
    spec = Spec("test", World, sizes={"peers": 2})
    spec.action()(resend)
    system = system_of(spec)
    trace = Trace(system.initial())
    for _ in range(2):
        trace = trace.then(system.attempt(trace.last, system.moves[0]))
    assert [tuple(message.values()) for message in trace_json(system, trace)["messages"]] == [
        ("inbox.peer1", "Ping(peer1)", 1, 2),
        ("inbox.peer1", "Ping(peer1)", 2, None),
    ]


def test_a_lane_takes_only_actions_of_the_spec():
    with pytest.raises(ModelError, match="lane sender is not an action of test"):
        Spec("test", World).lane("sender", resend)


def test_channels_carry_named_values_and_can_be_part_of_a_cycle():
    def sender():
        with lock:
            plain.send()
            buffered.send("b")
            buffered.send("a")

    def receiver():
        plain.recv()
        with lock:
            buffered.recv()

    trace, cycle = deadlock(sender, receiver)
    assert ["sender", "receiver"] in [frame["lanes"] for frame in trace["frames"]]
    assert [(message["queue"], message["name"]) for message in trace["messages"]] == [("jobs", "b")]
    assert cycle == {"sender": "to receive on jobs", "receiver": "to unlock lock"}


def test_a_wait_group_can_be_part_of_a_cycle():
    def worker():
        with lock:
            group.done()

    def parent():
        with lock:
            group.add(1)
            go(worker)
            group.wait()

    assert deadlock(parent)[1] == {"parent": "to call group.Done()", "worker": "to unlock lock"}


def test_a_goroutine_can_wait_for_itself_or_for_nobody():
    def twice():
        lock.lock()
        lock.lock()

    def alone():
        plain.recv()

    assert (deadlock(twice)[1], deadlock(alone)[1]) == ({"twice": "to unlock lock"}, {})
