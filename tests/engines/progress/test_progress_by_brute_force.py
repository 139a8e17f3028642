"""Progress and deadlock on random graphs, against a search of every walk."""

import math
import random

import pytest
from graph_specs import OUTSIDE, Claim


class Oracle:
    """Tries every walk, with what it has done so far. It knows nothing of strongly connected components."""

    def __init__(self, internal, environment, strong):
        self.internal, self.every, self.strong = internal, internal | environment, frozenset(strong)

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

        def arrive(state, served, offered, missed):
            """Served: taken, or weakly fair and once disabled. Offered: strongly fair and once enabled."""
            off = self.disabled(state)
            return state, served | off - self.strong, offered | self.strong - off, missed or state not in claim.states

        def successors(node):
            state, served, *rest = node
            taken = ((to, {name} & set(self.internal)) for name, to in self.steps(state) if to in allowed)
            return [arrive(to, served | own, *rest) for to, own in taken]

        walks = self.distances(arrive(entry, frozenset(), frozenset(), False), successors)
        weak = set(self.internal) - self.strong
        fair = (
            n
            for (state, served, offered, missed), n in walks.items()
            if state == entry and missed and weak | offered <= served
        )
        return min(fair, default=math.inf)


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


def with_strong_actions(rng, internal):
    """Adds some that are seldom enabled, since for those the two kinds of fairness differ most."""
    states = sorted({state for steps in internal.values() for step in steps.items() for state in step})
    rare = {f"rare{n}": {rng.choice(states): rng.choice(states) for _ in range(rng.randint(1, 2))} for n in range(3)}
    return internal | rare, {*rare, *(name for name in internal if rng.random() < 0.3)}


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.slow_after(16)
def test_random_graphs_agree_with_brute_force(graph, check, seed):
    rng = random.Random(seed)
    internal, environment, claims = random_case(rng)
    internal, strong = with_strong_actions(rng, internal) if seed % 2 else (internal, ())
    path, oracle = graph(internal, *claims, strong=strong, **environment), Oracle(internal, environment, strong)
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
