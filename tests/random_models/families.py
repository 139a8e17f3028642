"""Small random specs, each family aimed at one part of the engines. The soak test runs thousands of them."""

import pkgutil
import random
from typing import NamedTuple

from random_models.edges import EDGES
from random_models.writer import FIELDS, HEADER, LOCK, WIDE, Scope, Writer, indented, joined

# None of these names a pod, so that pods are rows which can be sorted.
ROW_FIELDS, SHARED_FIELDS = ["host", "ready", "grid", "entries"], ["flag", "color", "tint", "level", "seen", "spare"]
QUEUE_FIELDS = ["line", "mail", "inbox"]

# Steps that soon make members alike without making them interchangeable: rings, pairs, and one pod to each node.
TIES = [
    ("peer", "a: Pod, b: Pod", "require(w.peer[a] is None and w.peer[b] is None); w.peer[a] = b; w.peer[b] = a"),
    ("peer", "a: Pod, b: Pod", "w.peer[a], w.peer[b] = w.peer[b] or b, w.peer[a] or a"),
    ("peer", "a: Pod, b: Pod", "require(a is not b and w.peer[a] is None); w.peer[a] = b"),
    ("links", "a: Pod, b: Pod", "require(a is not b); w.links[a].add(b); w.links[b].add(a)"),
    ("links", "a: Pod, b: Pod", "require(a is not b and not w.links[a]); w.links[a].add(b)"),
    ("host", "a: Pod, n: Node", "require(w.host[a] is None); w.host[a] = n"),
    ("placed", "a: Pod, n: Node", "require(len(w.placed[n]) < 2); w.placed[n].add(a)"),
    ("grid", "a: Pod, n: Node", "w.grid[a][n] = not w.grid[a][n]"),
]
RINGS = [
    ("peer", "a: Pod, b: Pod", "w.peer[a], w.peer[b] = w.peer[b], w.peer[a]"),
    ("links", "a: Pod, b: Pod", "kept = w.links[a].copy(); w.links[a] = w.links[b]; w.links[b] = kept"),
]
# Mostly true in the first state.
STARTS = [
    *(f"(<@{kind}> is None)" for kind in ("Pod?", "Node?", "Color?")),
    *(f"(not <@{kind}>)" for kind in ("bool", "int", "set[Pod]", "set[Color]")),
    *(f"(not <@Queue[{item}]>)" for item in ("Pod", "Color", "Message")),
    "(<@Color> is Color.RED)",
]
# Ways to use the truth of an edge construct's expression.
USES = [
    ["if {}:", "    w.hit = not w.hit"],
    ["w.hit = not {}"],
    ["w.hit = bool({})"],
    ["require({})", "w.hit = not w.hit"],
    ["w.hit = False if {} else True"],
    ["w.hit = any({} for _ in Node)"],
]


class Sample(NamedTuple):
    text: str
    # The kind of edge construct that it has, if any. Only such a model may be refused.
    edge: str | None
    # CPython stops after the level that brings its states times the model's moves past this.
    effort: int


class Mixed(Writer):
    """Any fields, and any code."""

    header = HEADER
    edge = None
    effort = 400

    def __init__(self, seed):
        super().__init__(seed, wide=False, raising=False)
        self.raising = self.chance(0.15)
        self.sizes = {"pods": self.pick([1, 2, 2, 3]), "nodes": self.pick([1, 2, 2]), "budget": self.pick([1, 2])}
        self.fields = {name: (FIELDS | WIDE)[name] for name in self.choose_fields()}

    def some(self, options, counts):
        return self.random.sample(list(options), self.pick(counts))

    def choose_fields(self):
        return self.some(FIELDS, [2, 3]) + list(WIDE) * self.chance(0.05)

    def actions(self):
        stirs = [self.stir(name, not self.orderly and self.chance(0.3)) for name in self.some(self.fields, [1, 2])]
        return [*(self.helper() for _ in range(self.chance(0.25))), self.small_action(self.kinds(), 1), *stirs]

    def small_action(self, kinds, depth):
        head, scope = self.signature(self.fresh("act"), kinds)
        guard = [f"require({self.value('bool', scope, 1)})"] if self.chance(0.4) else []
        return [f"@spec.{self.pick(['action', 'environment'])}()", head, *indented(guard + self.block(scope, depth))]

    def claim(self, kinds):
        kind, name = self.pick(["always", "always", "step", "at_rest", "sometimes"]), self.fresh("claim")
        head, scope = self.signature(name, kinds, ("old", "w") if kind == "step" else ("w",))
        start = self.one_of([*STARTS, "<bool>"], scope, 0)
        claim = self.value("bool", scope, self.pick([1, 1, 2]))
        claim = f"not {start} and {claim}" if kind == "sometimes" else f"{start} or {claim}"
        return [f'@spec.{kind}("{name}")', head, f"    return {claim}"]

    def claims(self):
        return [self.claim(self.kinds()) for _ in range(self.pick([1, 2]))]

    def text(self):
        parts = [[self.header], ["class World(Record):", *indented(self.world())], [self.spec()]]
        return joined([*parts, *self.actions(), *self.claims()])

    def spec(self):
        return f'spec = Spec("random", World, sizes={self.sizes})'


class Locks(Mixed):
    """With properties that hold by construction."""

    def choose_fields(self):
        return self.some(FIELDS, [1])

    def world(self):
        return [*super().world(), "holder: Pod | None", "inside: set[Pod]"]

    def actions(self):
        return [self.stir(*self.fields), [LOCK.format(guard=self.value("bool", Scope({"p": "Pod"}), 1))]]

    def claims(self):
        return []


class Queues(Mixed):
    def choose_fields(self):
        self.queue = self.pick(QUEUE_FIELDS)
        return [self.queue, *self.some([name for name in FIELDS if name != self.queue], [1])]

    def actions(self):
        head, scope = self.signature(self.fresh("take"), ["Node"] * (self.queue == "inbox") or self.kinds())
        return [self.stir(self.queue), ["@spec.action()", head, *indented(self.take(scope))]]


class Rows(Mixed):
    """For the row memo: steps that write one pod's row and read the shared words, beside steps that do more."""

    def choose_fields(self):
        self.orderly, self.sizes["pods"] = True, self.pick([3, 3, 3, 4])
        self.own = self.some(ROW_FIELDS, [1, 1, 2]) + ["pod22", "pod24", "pod26"] * self.chance(0.2)
        self.shared = self.pick(SHARED_FIELDS)
        return [*self.own, self.shared]

    def within(self, names, write):
        """What `write()` gives when the state has only these fields."""
        every, self.fields = self.fields, {name: self.fields[name] for name in names}
        try:
            return write()
        finally:
            self.fields = every

    def local_action(self):
        name = self.fresh("own")
        head, scope = self.signature(name, ["Pod", *self.pick([[], [], ["bool"], ["Node"]])])
        guard = self.pick(["", "not "]) + self.within([self.shared], lambda: self.one_of(STARTS, scope, 0))
        guard += f" {self.pick(['and', 'or'])} {self.value('bool', scope, 1)}" if self.chance(0.4) else ""
        body = [f"require({guard})", *self.within(self.own, lambda: self.effect(scope))]
        lines = ["@spec.action()", head, *indented(body)]
        if self.chance(0.3):
            # With the action's own parameter, or with one that ranges over every row.
            pod = self.pick([next(iter(scope.names)), "other"])
            claim = self.value("bool", Scope({pod: "Pod"}, states=("old", "w")), 1)
            lines += ["", f'@spec.step("after-{name}", on={name})', f"def after_{name}(old, w, {pod}: Pod):"]
            lines.append(f"    return {claim}")
        return lines

    def actions(self):
        last = self.stir(self.shared) if self.chance(0.75) else self.small_action(["Pod"], 0)
        return [self.stir(self.own[0]), self.local_action(), last]

    def claims(self):
        return [self.claim(["Pod"])]


class Ties(Mixed):
    """For symmetry: members that no signature can tell apart."""

    def choose_fields(self):
        self.orderly, self.tie = True, self.pick(TIES)
        self.is_alone = self.chance(0.5)
        if "Node" in self.tie[1]:
            self.sizes |= {"pods": self.pick([2, 2, 3, 4]), "nodes": self.pick([2, 2, 3])}
        else:
            self.sizes["pods"] = self.pick([3, 4, 4]) if self.is_alone else self.pick([3, 3, 4])
        return [self.tie[0], *self.some(["leader", "ready", "peer", "host", "flag", "line"], [1])]

    def actions(self):
        _, parameters, body = self.tie
        tie = ["@spec.action()", f"def tie(w: World, {parameters}):", *indented(body.split("; "))]
        return [tie] if self.is_alone else [tie, self.small_action(self.pick([["Pod"], ["Node"], []]), 0)]

    def claims(self):
        return [self.claim(self.pick([["Pod"], ["Pod", "Pod"], ["Pod", "Node"]]))]


class Rings(Ties):
    """Every way to seat five or six pods in rings. Rings of two lengths tie, although no renaming exchanges them."""

    effort = 30_000

    def choose_fields(self):
        self.orderly, self.sizes["pods"] = True, self.pick([5, 5, 5, 6])
        self.tie, self.is_alone = self.pick(RINGS), True
        return [self.tie[0]]

    def actions(self):
        alone = {"peer": "w.peer[p] = p", "links": "w.links[p].add(p)"}[self.tie[0]]
        return [["@spec.initial", "def start(w: World):", "    for p in Pod:", f"        {alone}"], *super().actions()]

    def claims(self):
        return [self.claim(["Pod"])]


class AtEdge(Mixed):
    """One edge construct, whose value or effect shows in the state."""

    def choose_fields(self):
        self.edge = self.pick(list(EDGES))
        self.construct = self.pick(EDGES[self.edge])
        self.header = f"{HEADER}\n{self.construct.declarations.strip()}\n"
        return self.construct.reads or ["flag"]

    def world(self):
        return [*super().world(), "hit: bool", *self.construct.fields]

    def spec(self):
        return f'spec = Spec("random", World, sizes={self.sizes}{self.construct.options})'

    def actions(self):
        construct, scope = self.construct, Scope({"pod": "Pod"})
        body = [self.fill(line, scope, 0) for line in construct.steps]
        if construct.tests:
            test = f"({self.fill(self.pick(construct.tests), scope, 0)})"
            body += [line.format(test) for line in self.pick(USES)]
        probe = ["@spec.action()", "def probe(w: World, pod: Pod):", *indented(body or ["w.hit = True"])]
        return [*map(self.stir, self.fields), probe, [construct.rest.strip()]]

    def claims(self):
        return [['@spec.always("never-hit")', "def never_hit(w: World):", "    return not w.hit"]]


# Each family's module and class, with its weight. It is imported when it is drawn, so its module can build on this one.
FAMILIES = {
    "families:Mixed": 25,
    "families:Locks": 2,
    "families:Queues": 10,
    "families:Rows": 15,
    "families:Ties": 12.5,
    "families:Rings": 0.5,
    "families:AtEdge": 35,
    "everyday:Everyday": 20,
    "messages:Messages": 20,
    "processes:Processes": 5,
    "orders:Orders": 6,
    "positions:Positions": 8,
    "parameters:Compound": 4,
    "parameters:Components": 2,
    "parameters:Starts": 4,
}


def sample(seed, index):
    """Depends on nothing but the two numbers."""
    [family] = random.Random(f"family {seed} {index}").choices(list(FAMILIES), list(FAMILIES.values()))
    writer = pkgutil.resolve_name(f"random_models.{family}")(f"{seed} {index}")
    return Sample(writer.source(), writer.edge, writer.effort)
