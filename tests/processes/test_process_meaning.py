"""What the random processes do not reach. Each spec is checked by CPython and by native code."""

import textwrap

import pytest
from random_models import system_of, write_spec
from reference_search import assert_engines_agree

HEADER = """\
from enum import Enum
from typing import Annotated
from checker import *
from checker.process import *

class Pod(Sort, size="pods"): ...
class Color(Enum):
    RED = 1
    BLUE = 2
class World(Record):
    lock: Mutex
    table: RWMutex
    flag: bool
    count: Annotated[int, Range(0, 9)]
    pods: set[Pod]
    last: Pod | None
spec = Spec("mine", World, sizes={"pods": 2})
"""


@pytest.fixture
def reach(tmp_path):
    """Every value that the expression has in a state that can be reached."""

    def values(text, expression):
        claim = '@spec.sometimes("seen")\ndef seen(w: World):\n    return bool(value(w))\n'
        claim += f"def value(w: World):\n    return {expression}\n"
        system = system_of(tmp_path, f"{HEADER}{textwrap.dedent(text)}\n{claim}")
        found = assert_engines_agree(system, z3=False, max_depth=20, max_states=500)
        assert found.complete and not found.raises
        with system.config.activate():
            return {system.properties[0].clauses[0].function.__globals__["value"](state) for state in found.states} | (
                {"bound"} if found.leaves_bound else set()
            )

    return values


def test_go_copies_its_arguments(reach):
    text = """
        @spec.process(on_demand=True)
        def child(w: World, given: set[Pod]):
            yield
            w.count = len(given)
        @spec.process()
        def parent(w: World):
            yield
            w.pods = set(Pod)
            go(child, w, w.pods)
            w.pods.clear()
    """
    assert reach(text, "w.count") == {0, 2}


def test_an_argument_of_go_beyond_its_range_leaves_a_bound(reach):
    text = """
        @spec.process(on_demand=True)
        def child(w: World, n: Annotated[int, Range(0, 1)]):
            is_small = n < 2
            yield
            w.flag = is_small
        @spec.action()
        def start(w: World):
            go(child, w, w.count + 5)
    """
    assert reach(text, "w.flag") == {False, "bound"}


def test_our_names_hide_none_of_the_models(reach):
    text = """
        def _next(n): return n + 1
        def _call(n): return n + 2
        @spec.process()
        def worker(w: World):
            _key = 3
            for pod, _ in ((1, 2), (3, 4)):
                yield
                w.count = _call(_next(_key))
    """
    assert reach(text, "w.count") == {0, 6}


def test_a_local_from_a_leading_assignment_expression_is_kept(reach):
    text = """
        @spec.process()
        def worker(w: World):
            yield
            if (n := choose(range(3))) > 0:
                yield
                w.count = n + 4
    """
    assert reach(text, "w.count") == {0, 5, 6}


def test_a_pause_can_come_first_in_arithmetic_and_in_require(reach):
    text = """
        def pick():
            yield
            return choose(range(3))
        @spec.process()
        def worker(w: World):
            w.count = (yield from pick()) + 2
            require((yield from pick()) > 2)
            w.count = 9
    """
    assert reach(text, "w.count") == {0, 2, 3, 4}


def test_hurry_takes_one_step_of_each_counted_copy_that_can(reach):
    text = """
        @spec.process(on_demand=True, at_most=3)
        def child(w: World):
            while True:
                yield "count"
                require(w.flag)
                w.count += 1
        @spec.process()
        def parent(w: World):
            yield
            go(child, w)
            go(child, w)
            hurry(w, child, "count")
            w.flag = True
            hurry(w, child, "count")
            w.flag = False
    """
    assert reach(text, "w.count") == {0, 2}


@pytest.mark.parametrize(
    "body",
    [
        '"""Words."""\nrequire(w.flag)\nyield',
        "yield\nrequire(not w.flag)\nrequire(w.flag)",
        "yield\npod = choose(w.pods)",
        "yield\nwhile True:\n    require(w.flag)\n    yield",
        "yield\nheld = w.lock\nif not w.flag:\n    require(held.is_locked)",
    ],
)
def test_a_wait_at_the_start_of_a_step_blocks(reach, body):
    text = "@spec.process()\ndef worker(w: World):\n" + textwrap.indent(body, "    ")
    assert reach(text, "is_blocked(w, worker)") == {True}


def test_a_pass_in_order_that_finds_nothing_is_one_step(reach):
    text = """
        def try_pod(w: World, pod: Pod) -> Returning[bool]:
            w.count += 1
            if pod not in w.pods:
                return False
            yield
            return True
        @spec.process()
        def worker(w: World):
            yield
            for color in in_order(Color):
                for pod in in_order(Pod):
                    if (yield from try_pod(w, pod)):
                        return
    """
    assert reach(text, "w.count") == {0, 4}


def test_in_order_gives_a_local_set_an_order_without_pauses_too(reach):
    text = """
        def find(w: World) -> Returning[bool]:
            yield
            for pod in in_order({pod for pod in Pod}):
                is_taken = yield from take(w, pod)
                if is_taken:
                    return True
            return False
        def take(w: World, pod: Pod) -> Returning[bool]:
            yield
            w.last = pod
            return True
        @spec.action()
        def act(w: World):
            w.flag = atomically(find, w)
            for pod in in_order({pod for pod in Pod}):
                w.pods = {pod}
    """
    assert reach(text, "w.last in w.pods") == {False}


def test_a_rare_step_that_is_never_taken_is_no_remark(cli, tmp_path):
    text = """
        @spec.process()
        def worker(w: World):
            if not w.table.try_rlock():
                yield Step("wait", rare=RARE), w.table.rlock()
            w.table.runlock()
        @spec.always("true")
        def true(w: World): return True
    """
    for rare in (False, True):
        path = write_spec(tmp_path, f"{HEADER}RARE = {rare}{textwrap.dedent(text)}")
        assert ("wait" in cli("--spec", path, "--engine", "explore").out) is not rare


EXCLUSIVE = """
class Info(Record):
    lock: Mutex
    inside: set[Pod]
class Shards(Record):
    shards: dict[Annotated[int, Range(1, 2)], Info]
spec = Spec("exclusive", Shards, sizes={"pods": 2})

@spec.process(on_demand=True, each=["me"])
def worker(w: Shards, me: Pod, shard: Annotated[int, Range(1, 2)]):
    info = w.shards[shard]
    yield info.lock.lock()
    info.inside.add(me)
    yield "leave"
    info.inside.discard(me)
    info.lock.unlock()

@spec.environment()
def start(w: Shards, pod: Pod, shard: Annotated[int, Range(1, 2)]):
    require(not is_running(w, worker, pod))
    go(worker, w, pod, shard)

@spec.always("exclusive")
def exclusive(w: Shards, shard: Annotated[int, Range(1, 2)], a: Pod, b: Pod):
    return a is b or a not in w.shards[shard].inside or b not in w.shards[shard].inside
"""


def test_a_mutex_is_proven_to_exclude_at_every_size(cli, tmp_path):
    found = cli("prove", "--spec", write_spec(tmp_path, HEADER + EXCLUSIVE), "--out", tmp_path / "proof")
    assert "exclusive  proven" in found.out and list((tmp_path / "proof").iterdir())
