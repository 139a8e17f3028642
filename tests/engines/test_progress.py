"""Progress, deadlock and reachability, on small graphs and against a brute-force search."""

import json
import math
import random
from typing import NamedTuple

import pytest
from random_models import write_spec

from checker.engines.native import cycles
from checker.engines.native.visited import Visited

# A step to here leaves the state's range.
OUTSIDE = 10
HEADER = f"""
from typing import Annotated

from checker import Capacity, Queue, Range, Record, Sort, Spec, require

class World(Record):
    at: Annotated[int, Range(0, {OUTSIDE - 1})]

spec = Spec("graph", World)
"""
ACTION = """
{name}_to = {targets}

@spec.{kind}()
def {name}(w: World):
    require({name}_to[w.at] >= 0)
    w.at = {name}_to[w.at]
"""
ACTORS = """
from typing import Annotated

from checker import Capacity, Queue, Record, Sort, Spec, require

class Pod(Sort, size="pods"): ...
"""
RING = {"enter": {0: 1}, "spin": {1: 2, 2: 1}}
CHAIN = {"go": {0: 1, 1: 2, 2: 3}}


class Claim(NamedTuple):
    """Each predicate is the set of states in which it is true."""

    states: set
    kind: str = "eventually"
    when: set | None = None
    assuming: set | None = None
    for_good: bool = False


def spec_text(internal, environment, claims):
    """An action is a dict from state to state."""

    def predicate(name, states):
        return f"def {name}(w: World):\n    return w.at in {(-1, *sorted(states))}\n"

    parts = [HEADER]
    for kind, actions in (("action", internal), ("environment", environment)):
        for name, steps in actions.items():
            parts.append(ACTION.format(kind=kind, name=name, targets=tuple(steps.get(n, -1) for n in range(OUTSIDE))))
    for n, claim in enumerate(claims):
        options = ", for_good=True" * claim.for_good
        for option in ("when", "assuming"):
            if (states := getattr(claim, option)) is not None:
                parts.append(predicate(f"{option}{n}", states))
                options += f", {option}={option}{n}"
        parts.append(f'@spec.{claim.kind}("claim{n}"{options})\n{predicate(f"claim{n}", claim.states)}')
    return "\n".join(parts)


@pytest.fixture
def graph(tmp_path):
    return lambda internal, *claims, **environment: write_spec(tmp_path, spec_text(internal, environment, claims))


@pytest.fixture
def check(cli):
    """The JSON run, with the exit status added."""

    def run(path, *flags, engine="explore"):
        output = cli("--spec", path, "--engine", engine, "--format=json", *flags)
        assert output.status != 2, output.err
        return output.json["runs"][0] | {"status": output.status}

    return run


def verdicts(run):
    return [entry["verdict"] for entry in run["properties"]]


def actions(steps):
    return [step["action"] for step in steps]


def test_a_loop_that_avoids_the_goal_is_shown_and_replays(graph, check, cli, tmp_path):
    path = graph(RING, Claim({3}))
    run = check(path, "--out", tmp_path / "out", engine="both")
    [found] = run["properties"]
    assert (run["status"], actions(found["trace"]), found["loop"]) == (1, ["enter", "spin", "spin"], 1)
    assert any("only the explorer checked claim0" in note for note in run["notes"])

    prefix, loop = cli("--spec", path, "--engine=explore").out.split("repeat for ever")
    assert "1. enter" in prefix.lower()
    assert loop.lower().count(". spin") == 2

    file = tmp_path / "out" / "graph.claim0.jsonl"
    lines = file.read_text().splitlines()
    assert json.loads(lines[0])["loop"] == 1
    replayed = cli("replay", file, "--spec", path, "--format=json")
    assert (replayed.status, replayed.json["conforms"]) == (1, True)
    assert replayed.json["violations"] == [{"step": 3, "property": "claim0", "finding": None}]

    # Neither a loop that does not close nor one that starves an action is a counterexample.
    with_exit = graph(RING | {"leave": {1: 3, 2: 3}}, Claim({3}))
    assert cli("replay", file, "--spec", with_exit).status == 0
    file.write_text("\n".join(lines[:-1]))
    assert cli("replay", file, "--spec", path).status == 0


def test_a_diamond_with_the_goal_on_one_arm(graph, check, cli):
    diamond = {"left": {0: 1}, "right": {0: 2}, "join": {1: 3, 2: 3}}
    path = graph(diamond, Claim({1}), Claim({1, 2}), Claim({3}))
    run = check(path)
    assert verdicts(run) == ["violated", "holds", "holds"]
    assert (actions(run["properties"][0]["trace"]), run["properties"][0]["loop"]) == (["right", "join"], 2)
    assert "at rest" in cli("--spec", path, "--engine=explore").out


def test_an_idle_action_neither_starves_another_nor_hides_a_standstill(graph, check):
    run = check(graph(CHAIN | {"idle": {n: n for n in range(4)}}, Claim({3}), Claim({4}), Claim({3}, "no_deadlock")))
    assert verdicts(run) == ["holds", "violated", "violated"]
    assert actions(run["properties"][1]["trace"]) == ["go", "go", "go", "idle"]


def test_fairness_is_weak(graph, check):
    assert verdicts(check(graph(RING | {"leave": {1: 3, 2: 3}}, Claim({3})))) == ["holds"]
    # Strong fairness would force an exit that is enabled again and again.
    flickering = graph(RING | {"leave": {2: 3}}, Claim({3}), Claim({0, 1, 2}, "no_deadlock"))
    assert verdicts(check(flickering)) == ["violated", "holds"]


def test_the_environment_owes_nothing(graph, check):
    run = check(graph({"go": {0: 1}}, Claim({2}), Claim({1}, "no_deadlock"), Claim({2}, "sometimes"), rescue={1: 2}))
    assert verdicts(run) == ["violated", "violated", "holds"]


def test_when_assuming_and_for_good(graph, check):
    expected = [
        (Claim({0}), "holds"),
        (Claim({0}, when={0}), "holds"),
        (Claim({0}, when={1}), "violated"),
        (Claim({2}, when={1}), "holds"),
        (Claim({3}, assuming={1, 2}), "violated"),
        (Claim({3}, assuming={0, 1}), "holds"),
        (Claim({2}, for_good=True), "violated"),
        (Claim({1, 2}, for_good=True), "holds"),
    ]
    run = check(graph(RING, *(claim for claim, _ in expected)))
    assert verdicts(run) == [verdict for _, verdict in expected]
    # No fair run stays in 0 and 1.
    assert [remark.partition(":")[0] for remark in run["notes"]] == ["claim5 is vacuous"]


def test_a_vacuous_trigger_or_assumption_is_reported(graph, check, cli):
    path = graph(RING, Claim({3}, when={4}), Claim({3}, assuming={4}), Claim({2}, when={1}))
    run = check(path)
    assert verdicts(run) == ["holds"] * 3
    assert [note.split(":")[0] for note in run["notes"]] == ["claim0 is vacuous", "claim1 is vacuous"]
    assert "claim0 is vacuous" in cli("--spec", path, "--engine=explore").out


def test_two_blocked_actors_beside_one_that_runs(check, tmp_path):
    text = """
class World(Record):
    first: Pod | None
    second: Pod | None
    tick: bool

spec = Spec("locks", World, sizes={"pods": 2})

@spec.action()
def run_on(w: World):
    w.tick = not w.tick

@spec.action()
def lock_first(w: World, pod: Pod):
    require(w.first is None)
    w.first = pod

@spec.action()
def lock_second(w: World, pod: Pod):
    require(w.second is None)
    w.second = pod

@spec.action()
def unlock(w: World, pod: Pod):
    require(w.first is pod and w.second is pod)
    w.first = w.second = None

@spec.no_deadlock("no-deadlock")
def waits(w: World, pod: Pod):
    return (w.first is pod) != (w.second is pod)
"""
    path = write_spec(tmp_path, ACTORS + text)
    [found] = check(path)["properties"]
    assert sorted(actions(found["trace"])) == ["lock_first", "lock_second"]
    assert len({step["args"]["pod"] for step in found["trace"]}) == 2
    assert verdicts(check(path, "--pods=1")) == ["holds"]


@pytest.fixture
def turns(tmp_path):
    """With an `always` property, the first search uses symmetry."""
    text = """
class World(Record):
    served: set[Pod]

spec = Spec("turns", World, sizes={"pods": 3})

@spec.action()
def serve(w: World, pod: Pod):
    w.served.clear()
    w.served.add(pod)

@spec.always("one-at-a-time")
def alone(w: World):
    return len(w.served) < 2

def unserved(w: World, pod: Pod):
    return pod not in w.served

@spec.eventually("served", when=unserved)
def served(w: World, pod: Pod):
    return pod in w.served

@spec.eventually("kept", for_good=True)
def kept(w: World, pod: Pod):
    return pod in w.served
"""
    return write_spec(tmp_path, ACTORS + text)


def test_fairness_is_owed_to_each_member_despite_symmetry(turns, check):
    run = check(turns)
    assert (run["symmetry"], verdicts(run)) == (["Pod"], ["holds", "holds", "violated"])
    found = run["properties"][2]
    assert {step["args"]["pod"] for step in found["trace"][found["loop"] :]} == {"pod1", "pod2", "pod3"}


def test_sometimes(graph, check, tmp_path):
    path = graph(CHAIN, Claim({0}, "sometimes"), Claim({3}, "sometimes"), Claim({4}, "sometimes"))
    run = check(path, "--out", tmp_path / "out", engine="both")
    assert (run["status"], verdicts(run)) == (1, ["holds", "holds", "violated"])
    at_once, reached, never = run["properties"]
    assert (at_once["example"], actions(reached["example"]), never["trace"]) == ([], ["go"] * 3, None)
    for engine in ("explore", "z3"):
        run = check(path, "--depth=2", engine=engine)
        assert (run["status"], verdicts(run)) == (3, ["holds", "inconclusive", "inconclusive"])
        assert "within 2 steps" in run["properties"][1]["reason"]


def test_a_state_cut_off_by_the_depth_is_no_deadlock_and_not_at_rest(graph, check):
    path = graph(CHAIN, Claim({4}), Claim({1, 2, 3}, "no_deadlock"))
    assert verdicts(check(path, "--depth=2")) == ["holds-to-depth"] * 2
    assert verdicts(check(path, "--depth=3")) == ["violated"] * 2


def test_a_bound_beyond_the_depth_hides_no_violation_within_it(graph, check):
    path = graph(CHAIN, Claim({4}), Claim({3}, "no_deadlock"), overflow={3: OUTSIDE})
    assert verdicts(check(path, "--depth=3")) == ["violated"] * 2


def test_a_counterexample_longer_than_a_complete_search_is_not_lost(graph, check):
    run = check(graph(CHAIN, Claim({4}, when={1}), jump={0: 2}, leap={0: 3}), "--depth=2")
    assert (run["complete"], verdicts(run)) == (True, ["violated"])
    assert any("longer than the depth" in note for note in run["notes"])


@pytest.mark.parametrize("blocks", [False, True])
def test_a_full_queue_is_named(check, cli, tmp_path, blocks):
    text = f"""
class World(Record):
    line: Annotated[Queue[bool], Capacity("room", blocks={blocks})]

spec = Spec("line", World, sizes={{"room": 1}})

@spec.action()
def send(w: World):
    w.line.push(True)

@spec.eventually("two-sent")
def two_sent(w: World):
    return len(w.line) == 2

@spec.no_deadlock("no-deadlock")
def waits(w: World):
    return len(w.line) < 2
"""
    path = write_spec(tmp_path, ACTORS + text)
    run, shown = check(path), cli("--spec", path, "--engine=explore").out
    if blocks:
        assert (verdicts(run), run["bounds"]) == (["violated"] * 2, {"room": 1})
        assert "room=1" in shown
        assert verdicts(check(path, "--size=room=2")) == ["holds"] * 2
    else:
        assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)
        assert "past its bound" in " ".join(shown.split())


@pytest.fixture
def sound(graph):
    return graph(CHAIN, Claim({3}), Claim({1}, "no_deadlock"))


def test_z3_alone_is_inconclusive(sound, check):
    run = check(sound, "--depth=5", engine="z3")
    assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)


@pytest.mark.parametrize(
    "use",
    [
        'spec.eventually("claim")(fails)',
        'spec.eventually("claim", when=fails)(fine)',
        'spec.eventually("claim", assuming=fails)(fine)',
        'spec.no_deadlock("claim")(fails)',
        'spec.sometimes("claim")(fails)',
    ],
)
def test_a_raising_predicate_is_an_error_at_its_line(cli, tmp_path, use):
    text = spec_text(CHAIN, {}, []) + "def fine(w: World):\n    return True\ndef fails(w: World):\n"
    path = write_spec(tmp_path, f"{text}    assert w.at != 2\n    return False\n{use}\n")
    status, out, err = cli("--spec", path)
    assert (status, out) == (2, "")
    assert f"{path.name}:{len(text.splitlines()) + 1}" in err
    assert "after go(), go()" in err


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 3), (KeyboardInterrupt, 130)])
@pytest.mark.parametrize(("stage", "first"), [("find_lasso", "inconclusive"), ("first_stuck", "holds")])
def test_a_cycle_search_that_is_cut_short_never_holds(sound, check, monkeypatch, error, status, stage, first):
    def fail(*_):
        raise error

    monkeypatch.setattr(cycles, stage, fail)
    run = check(sound)
    assert (run["status"], verdicts(run)) == (status, [first, "inconclusive"])
    assert "in the search for cycles" in run["cut_short"]


def test_no_room_for_the_graph_is_inconclusive(sound, check, monkeypatch):
    monkeypatch.setattr("checker.engines.native.graph._BYTES_PER_STEP", 1 << 50)
    run = check(sound)
    assert (run["status"], verdicts(run)) == (3, ["inconclusive"] * 2)


def test_no_room_for_the_search_without_symmetry_is_inconclusive(turns, check, monkeypatch):
    def check_memory(visited, wanted=0):
        if visited.count > 2:
            raise MemoryError

    monkeypatch.setattr(Visited, "check_memory", check_memory)
    run = check(turns)
    assert (run["status"], verdicts(run)) == (3, ["holds", "inconclusive", "inconclusive"])


def test_prove_never_calls_these_kinds_proven(graph, turns, cli):
    claims = [Claim({3}), Claim({4}), Claim({1}, "no_deadlock"), Claim({3}, "sometimes"), Claim({4}, "sometimes")]
    for path, expected in (
        (graph(CHAIN, *claims), ["holds", "violated", "holds", "holds", "violated"]),
        (turns, [None, "holds", "violated"]),
    ):
        output = cli("prove", "--spec", path, "--format=json")
        assert output.status == 1, output.err
        for entry, verdict in zip(output.json["runs"][0]["properties"], expected, strict=True):
            assert verdict in (None, entry["verdict"])
            assert verdict != "holds" or "no proof" in entry["reason"]


class Oracle:
    """Tries every walk, with what it has done so far. It knows nothing of strongly connected components."""

    def __init__(self, internal, environment):
        self.internal, self.every = internal, internal | environment

    def steps(self, state, table=None):
        table = self.every if table is None else table
        return [(name, steps[state]) for name, steps in table.items() if state in steps and steps[state] != OUTSIDE]

    def disabled(self, state):
        return frozenset(name for name, steps in self.internal.items() if state not in steps)

    @staticmethod
    def distances(start, successors):
        found, queue = {start: 0}, [start]
        for node in queue:
            for other in successors(node):
                if other not in found:
                    found[other] = found[node] + 1
                    queue.append(other)
        return found

    def reachable(self, start=0, table=None):
        return self.distances(start, lambda state: [target for _, target in self.steps(state, table)])

    def shortest_deadlock(self, claim, depth):
        """Only one whose whole future lies within the depth can be known."""
        near = {state: steps for state, steps in self.reachable().items() if steps <= depth}
        known = {n for n in claim.states & set(near) if all(s.get(n) != OUTSIDE for s in self.internal.values())}
        ahead = {n: set(self.reachable(n, self.internal)) for n in near}
        # In the stuck state, whatever still moves can come back to where it is.
        stuck = [n for n in near if ahead[n] <= known and all(n in ahead[later] for later in ahead[n])]
        return min((near[n] for n in stuck), default=math.inf)

    def shortest_lasso(self, claim):
        def arrive(state, waiting):
            waiting = waiting or state in (claim.when or ())
            return state, waiting and (claim.for_good or state not in claim.states)

        start = arrive(0, claim.when is None)
        prefixes = self.distances(start, lambda node: [arrive(to, node[1]) for _, to in self.steps(node[0])])
        lengths = [steps + self.shortest_loop(claim, state) for (state, waits), steps in prefixes.items() if waits]
        return min(lengths, default=math.inf)

    def shortest_loop(self, claim, entry):
        allowed = set(range(OUTSIDE) if claim.assuming is None else claim.assuming)
        allowed -= set() if claim.for_good else claim.states
        if entry not in allowed:
            return math.inf

        def successors(node):
            state, served, missed = node
            return [
                (to, served | self.disabled(to) | {name} & set(self.internal), missed or to not in claim.states)
                for name, to in self.steps(state)
                if to in allowed
            ]

        walks = self.distances((entry, self.disabled(entry), entry not in claim.states), successors)
        return walks.get((entry, frozenset(self.internal), True), math.inf)


def random_case(rng):
    states = range(rng.randint(2, OUTSIDE))

    def subset(share):
        return {state for state in states if rng.random() < share}

    def table(prefix, number):
        return {
            f"{prefix}{n}": {state: rng.choice(states) for state in subset(rng.choice([0.3, 0.6, 0.9])) | {n}}
            for n in range(number)
        }

    internal, environment = table("own", rng.randint(1, 4)), table("outer", rng.randint(0, 2))
    claims = [Claim(subset(share), "no_deadlock") for share in (0.5, 0.85)]
    for _ in range(6):
        when, assuming, for_good = rng.choice([None, subset(0.3)]), rng.choice([None, subset(0.8)]), rng.random() < 0.3
        claims.append(Claim(subset(0.8 if for_good else 0.3), "eventually", when, assuming, for_good))
    if environment and rng.random() < 0.2:
        environment["outer0"][rng.choice(states)] = OUTSIDE
    return internal, environment, claims


@pytest.mark.parametrize("seed", range(80))
def test_random_graphs_agree_with_brute_force(graph, check, seed):
    rng = random.Random(seed)
    internal, environment, claims = random_case(rng)
    path, oracle = graph(internal, *claims, **environment), Oracle(internal, environment)
    distances = oracle.reachable()
    radius = max(distances.values())
    for depth in (math.inf, rng.randint(0, radius + 1)):
        run = check(path, *([] if depth == math.inf else ["--depth", depth]))
        overflows = any(
            steps.get(state) == OUTSIDE and distances[state] < depth
            for steps in environment.values()
            for state in distances
        )
        unbroken = "inconclusive" if overflows else "holds" if radius < depth else "holds-to-depth"
        for claim, entry in zip(claims, run["properties"], strict=True):
            is_deadlock = claim.kind == "no_deadlock"
            shortest = oracle.shortest_deadlock(claim, depth) if is_deadlock else oracle.shortest_lasso(claim)
            if shortest == math.inf:
                assert entry["verdict"] == unbroken, (depth, claim)
            elif entry["verdict"] != "violated":
                assert (shortest > depth, entry["verdict"]) == (True, unbroken), (depth, claim)
                assert unbroken != "holds", (depth, claim)
            elif is_deadlock:
                assert len(entry["trace"]) == shortest
            else:
                assert len(entry["trace"]) >= shortest
                said = any(entry["name"] in note and "longer than the depth" in note for note in run["notes"])
                assert said == (len(entry["trace"]) > depth)
