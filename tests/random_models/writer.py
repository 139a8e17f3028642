"""Writes the source text of random specs over the whole language. One seed always gives one text.

Properties named `true-*` hold by construction, and `true-exclusive` is not inductive by itself.
"""

import random
import re
from dataclasses import dataclass, field, replace

HEADER = """\
from enum import Enum
from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Sort, Spec, Transient, require, size

class Pod(Sort, size="pods"): ...
class Node(Sort, size="nodes"): ...

class Color(Enum):
    RED = 1
    GREEN = 2
    BLUE = 3

class Message(NamedTuple):
    pod: Pod
    color: Color = Color.GREEN

class Entry(Record):
    on: bool
    color: Color = Color.BLUE
    node: Node | None

NEXT = {Color.RED: Color.GREEN, Color.GREEN: Color.BLUE, Color.BLUE: Color.RED}
"""

LOCK = """
@spec.action()
def enter(w: World, p: Pod) -> None:
    require(w.holder is None and {guard})
    w.holder = p
    w.inside.add(p)

@spec.action()
def leave(w: World, p: Pod) -> None:
    require(p in w.inside)
    w.inside.remove(p)
    w.holder = None

@spec.always("true-exclusive")
def exclusive(w: World, p: Pod, q: Pod) -> bool:
    return p is q or p not in w.inside or q not in w.inside

@spec.at_rest("true-released")
def released(w: World) -> bool:
    return not w.inside

@spec.step("true-entered", on=enter)
def entered(old: World, w: World, p: Pod) -> bool:
    return old.holder is None and w.holder is p
"""

# For each field, its annotation and the places in it by type. `?` is `| None`; <T> is any value of T.
FIELDS = {
    "flag": ("bool", {"bool": "w.flag"}),
    "color": ("Color", {"Color": "w.color"}),
    "tint": ("Color | None", {"Color?": "w.tint"}),
    "level": ("Annotated[int, Range(-3, 2{blocks})]", {"int": "w.level"}),
    "budget": ('Annotated[int, Range(0, "budget", blocks=True)]', {"int": "w.budget"}),
    "load": ("dict[Node, Annotated[int, Range(-1, 2{blocks})]]", {"int": "w.load[<Node>]"}),
    "leader": ("Pod | None", {"Pod?": "w.leader"}),
    "peer": ("dict[Pod, Pod | None]", {"Pod?": "w.peer[<Pod>]"}),
    "host": ("dict[Pod, Node | None]", {"Node?": "w.host[<Pod>]"}),
    "ready": ("set[Pod]", {"set[Pod]": "w.ready"}),
    "seen": ("set[Color]", {"set[Color]": "w.seen"}),
    "links": ("dict[Pod, set[Pod]]", {"set[Pod]": "w.links[<Pod>]"}),
    "placed": ("dict[Node, set[Pod]]", {"set[Pod]": "w.placed[<Node>]"}),
    "grid": ("dict[Pod, dict[Node, bool]]", {"bool": "w.grid[<Pod>][<Node>]"}),
    "spare": ("Entry", {"Entry": "w.spare"}),
    "entries": ("dict[Pod, Entry]", {"Entry": "w.entries[<Pod>]"}),
    "line": ("Annotated[Queue[Pod], Capacity(2{blocks})]", {"Queue[Pod]": "w.line"}),
    "mail": ('Annotated[Queue[Message], Capacity("budget"{blocks})]', {"Queue[Message]": "w.mail"}),
    "inbox": ("dict[Node, Annotated[Queue[Color], Capacity(2{blocks})]]", {"Queue[Color]": "w.inbox[<Node>]"}),
}
# Too wide for one machine word in the row of a pod or of a node.
WIDE = {
    f"{sort.lower()}{bits}": (
        f"dict[{sort}, Annotated[int, Range(-{2**bits}, {2**bits}, blocks=True)]]",
        {"int": f"w.{sort.lower()}{bits}[<{sort}>]"},
    )
    for sort in ("Pod", "Node")
    for bits in (22, 24, 26)
}
# Plain changes to a place of each type. Random code alone rarely gets far from the first state.
STIRS = {
    "bool": "{0} = not {0}",
    "int": "{0} += by",
    "Color": "{0} = NEXT[{0}]",
    "Color?": "{0} = NEXT[{0}] if {0} else Color.RED",
    "Pod?": "{0} = other",
    "Node?": "{0} = node",
    "Entry": "{0} = Entry(on=not {0}.on, node=node)",
    "set[Pod]": "{0}.add(other)",
    "set[Color]": "{0}.add(color)",
    "Queue[Pod]": "{0}.push(other)",
    "Queue[Color]": "{0}.push(color)",
    "Queue[Message]": "{0}.push(Message(other))",
}
ENTRY = {"bool": "on", "Color": "color", "Node?": "node"}
SCALARS = ["bool", "int", "Color", "Color?", "Pod?", "Node?"]
ITEMS = ["Pod", "Color", "Message"]
PARAMETERS = {"Pod": "Pod", "Node": "Node", "Color": "Color", "bool": "bool", "Pod?": "Pod | None"}
PARAMETERS["int"] = "Annotated[int, Range(-1, 1)]"


class Missing(Exception):
    """Nothing in scope has the type that a form needs."""


@dataclass(frozen=True)
class Scope:
    names: dict[str, str] = field(default_factory=dict)
    assignable: tuple[str, ...] = ()
    states: tuple[str, ...] = ("w",)
    pure: bool = False
    in_loop: bool = False
    returns: str | None = None

    def having(self, name, kind, **changes):
        return replace(self, names={**self.names, name: kind}, **changes)


def indented(lines):
    return ["    " + line for line in lines]


def joined(parts):
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


class Writer:
    def __init__(self, seed, wide, raising):
        self.random = random.Random(seed)
        self.raising, self.count, self.helpers = raising, 0, []
        # Keeps most loops free of order, so that symmetry stays on.
        self.orderly = self.chance(0.5)
        names = self.random.sample(list(FIELDS), self.random.randint(3, 6))
        self.fields = {name: FIELDS[name] for name in names} | (WIDE if wide else {})

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, options):
        if not options:
            raise Missing
        return self.random.choice(options)

    def any_of(self, forms):
        """The first form, in a random order, that can be written here."""
        for form in self.random.sample(forms, len(forms)):
            try:
                return form()
            except Missing:
                continue
        raise Missing

    def fill(self, template, scope, depth):
        """Replace <T> with an expression, <@T> with a place, and <!T> with a place that is not a local."""
        head, opened, rest = template.partition("<")
        if not opened:
            return head
        if rest[0] in " =":
            return head + opened + self.fill(rest, scope, depth)
        kind, _, rest = rest.partition(">")
        part = self.place(kind[1:], scope, kind[0] == "@") if kind[0] in "@!" else self.value(kind, scope, depth)
        return head + part + self.fill(rest, scope, depth)

    def one_of(self, templates, scope, depth):
        return self.any_of([lambda template=template: self.fill(template, scope, depth) for template in templates])

    def place(self, kind, scope, or_local=False):
        state = self.pick(scope.states)
        found = [state + places[kind][1:] for _, places in self.fields.values() if kind in places]
        if kind in ENTRY:
            found.append(f"<@Entry>.{ENTRY[kind]}")
        if or_local and kind in ("Entry", "set[Pod]"):
            found += [name for name, known in scope.names.items() if known == kind]
        return self.one_of(found, scope, 0)

    def value(self, kind, scope, depth):
        leaves = [f"<@{kind}>"] * 3 + [name for name, known in scope.names.items() if known == kind] * 2
        if kind.endswith("?"):
            leaves += [f"<{kind[:-1]}>", f"<{kind[:-1]}>", "None"]
        leaves += {
            "bool": [self.pick(["True", "False"])],
            "int": [f"({self.random.randint(-2, 3)})", self.pick(['size("budget")', "len(Pod)", "1"])],
            "Color": [self.pick(["Color.RED", "Color.GREEN", "Color.BLUE"])],
            "Message": ["Message(<Pod>)", "Message(<Pod>, <Color>)"],
            "Entry": ["Entry(on=<bool>)"],
        }.get(kind, [])
        if kind in ("Pod", "Color"):
            leaves += [f"{name}.{kind.lower()}" for name, known in scope.names.items() if known == "Message"]
        if depth > 0 and self.chance(0.85):
            try:
                return self.compound(kind, scope, depth - 1)
            except Missing:
                pass
        return self.one_of(leaves, scope, 0)

    def compound(self, kind, scope, depth):
        other, item = self.pick(SCALARS), self.pick(ITEMS)
        templates = {
            "bool": [
                *("(not <bool>)", "(<bool> and <bool>)", "(<bool> or <bool>)", "(<bool> & <bool>)"),
                *("(<int> < <int>)", "(<int> >= <int>)", "(<int> <= <int> < <int>)", "bool(<int>)"),
                *(f"(<@{other}> == <{other}>)", f"(<{other}> != <@{other}>)", "(<Pod> is <Pod?>)"),
                *("(<@Pod?> is None)", "bool(<@Node?>)", "(<Color> in (Color.RED, Color.BLUE))"),
                *("(<Pod?> in <@set[Pod]>)", "(<Color> not in <@set[Color]>)", "(not <@set[Pod]>)"),
                *("(<@set[Pod]> == <set[Pod]>)", "(<@Entry> == <Entry>)", f"(<{item}> in <@Queue[{item}]>)"),
                f"(not <@Queue[{item}]>)",
            ],
            "int": [
                *("(<int> + <int>)", "(<int> - <int>)", "(<@int> * <int>)", "(<int> // 2)", "(<int> % 3)"),
                *("min(<int>, <int>)", "max(<int>, <int>)", "abs(<int>)", "(-<int>)", "(<int> + <bool>)"),
                *("len(<@set[Pod]>)", "len(<@set[Color]>)", f"len(<@Queue[{item}]>)", "<Color>.value"),
            ],
            "Color": ["NEXT[<Color>]", "(<Color?> or <Color>)"],
            "Pod": ["(<Pod?> or <Pod>)"],
            "Node": ["(<Node?> or <Node>)"],
            "Message": ["<Message>._replace(color=<Color>)"],
            "Entry": ["<@Entry>.copy()"],
            "set[Pod]": ["<@set[Pod]>.copy()", "{<Pod>, <Pod>}"],
        }.get(kind, [])
        if kind in SCALARS:
            templates.append(f"(<{kind}> if <bool> else <{kind}>)")
        forms = [lambda: self.one_of(templates, scope, depth)] * 4
        forms.append(lambda: self.call(kind, scope))
        if kind in ("bool", "int", "set[Pod]"):
            forms.append(lambda: self.comprehension(kind, scope, depth))
        return self.any_of(forms)

    def call(self, kind, scope):
        name, kinds = self.pick([helper[:2] for helper in self.helpers if helper[2] == kind])
        return f"{name}({', '.join([self.pick(scope.states), *(self.value(k, scope, 0) for k in kinds)])})"

    def collection(self, scope):
        """Something to loop over, and the type of its items."""
        item = self.pick(ITEMS)
        options = [("Pod", "Pod"), ("Pod", "Pod"), ("Node", "Node"), ("Color", "Color"), ("range(2)", "int")]
        options += [(f"<!set[{item}]>", item), (f"<@Queue[{item}]>", item)]
        return self.any_of([lambda option=option: (self.fill(option[0], scope, 0), option[1]) for option in options])

    def comprehension(self, kind, scope, depth):
        name = self.fresh("x")
        if kind == "set[Pod]":
            return f"{{{name} for {name} in Pod if {self.value('bool', scope.having(name, 'Pod'), 1)}}}"
        source, item = self.collection(scope)
        inner = scope.having(name, item)
        function = "sum" if kind == "int" else self.pick(["any", "all"])
        test = f" if {self.value('bool', inner, 1)}" if self.chance(0.3) else ""
        return f"{function}({self.value(kind, inner, max(depth, 1))} for {name} in {source}{test})"

    def block(self, scope, depth, length=None):
        lines = []
        for _ in range(length or self.random.randint(1, 2)):
            if self.chance(0.25):
                kind = self.pick([*SCALARS, "Entry", "set[Pod]"])
                try:
                    text, name = self.value(kind, scope, 1), self.fresh("v")
                except Missing:
                    continue
                lines.append(f"{name} = {text}")
                scope = scope.having(name, kind, assignable=scope.assignable + ((name,) if kind in SCALARS else ()))
            lines += self.statement(scope, depth)
        return lines or ["pass"]

    def statement(self, scope, depth):
        forms = [lambda: self.reassignment(scope)] * 2
        if not scope.pure:
            forms += [lambda: self.effect(scope)] * 5 + [lambda: self.take(scope)]
            forms.append(lambda: [self.call("effect", scope)])
        if depth > 0:
            forms += [lambda form=form: form(scope, depth - 1) for form in (self.branch, self.loop, self.loop)]
            forms.append(lambda: self.match(scope, depth - 1))
        if scope.in_loop or scope.pure or self.chance(0.3):
            forms.append(lambda: self.jump(scope))
        return self.any_of(forms)

    def reassignment(self, scope):
        name = self.pick(scope.assignable)
        kind = scope.names[name]
        if kind == "int":
            return [self.one_of([f"{name} += <bool>", f"{name} -= 1", f"{name} = <int> % 4"], scope, 1)]
        return [f"{name} = {self.value(kind, scope, 1)}"]

    def effect(self, scope):
        member, item = self.pick(["Pod", "Color"]), self.pick(ITEMS)
        templates = [f"<@{kind}> = <{kind}>" for kind in SCALARS] + ["<!Entry> = <Entry>", "<!set[Pod]> = <set[Pod]>"]
        templates += ["<@int> += <int>", "<@int> -= 1", f"<@Queue[{item}]>.push(<{item}>)"]
        templates += [f"<@set[{member}]>.add(<{member}>)"] * 2 + [f"<@set[{member}]>.discard(<{member}?>)"]
        if self.chance(0.3):
            templates += ["<@set[Pod]>.clear()", f"<@Queue[{item}]>.clear()", "<@bool>, <@Color> = <bool>, <Color>"]
            templates += ["w.touched = <Pod?>", "require(<bool>)"]
        if self.raising and self.chance(0.3):
            templates += ["assert <bool>", "<@set[Pod]>.remove(<Pod>)", f"<@Queue[{item}]>.pop()"]
        return [self.one_of(templates, scope, self.pick([0, 1, 2]))]

    def take(self, scope):
        item, name = self.pick(ITEMS), self.fresh("x")
        queue = self.place(f"Queue[{item}]", scope)
        body = [f"{name} = {queue}.{self.pick(['pop', 'pop', 'peek'])}()", *self.block(scope.having(name, item), 0)]
        return [f"if {queue}:", *indented(body)]

    def jump(self, scope):
        leave = f"return {self.value(scope.returns, scope, 1)}" if scope.returns else "return"
        word = self.pick([leave, "break", "continue"]) if scope.in_loop else leave
        return [f"if {self.value('bool', scope, 1)}:", f"    {word}"]

    def branch(self, scope, depth):
        lines = [f"if {self.value('bool', scope, 2)}:", *indented(self.block(scope, depth))]
        return [*lines, "else:", *indented(self.block(scope, depth))] if self.chance(0.5) else lines

    def match(self, scope, depth):
        lines = []
        guarded = f"Color.GREEN | Color.BLUE if {self.value('bool', scope, 1)}"
        for pattern in [*self.random.sample(["Color.RED", "None", guarded], 2), *["_"] * self.chance(0.5)]:
            lines += [f"case {pattern}:", *indented(self.block(scope, depth, 1))]
        return [f"match {self.value('Color?', scope, 1)}:", *indented(lines)]

    def loop(self, scope, depth):
        (source, item), name = self.collection(scope), self.fresh("x")
        # A loop may not change the set or the queue that it runs over.
        inner = scope.having(name, item, in_loop=True, pure=scope.pure or "." in source)
        if self.orderly and item in ("Pod", "Node"):
            body = self.jump(scope) if inner.pure or self.chance(0.3) else self.effect(Scope({name: item}))
        else:
            body = self.block(inner, depth)
        return [f"for {name} in {source}:", *indented(body)]

    def signature(self, name, kinds, states=("w",)):
        names = {self.fresh("a"): kind for kind in kinds}
        listed = [f"{state}: World" for state in states] + [f"{n}: {PARAMETERS[kind]}" for n, kind in names.items()]
        return f"def {name}({', '.join(listed)}):", Scope(names, states=states)

    def kinds(self):
        return self.pick([[], ["Pod"], ["Pod"], ["Node"], ["Pod", "Node"], ["Pod", self.pick(list(PARAMETERS))]])

    def helper(self):
        name, kinds, result = self.fresh("helper"), self.kinds(), self.pick(["effect", "bool", "int", "Pod?"])
        head, scope = self.signature(name, kinds)
        if result == "effect":
            body = self.block(scope, 1)
        else:
            scope = scope.having("kept", result, assignable=("kept",), pure=True, returns=result)
            start = {"bool": "False", "int": "0", "Pod?": "None"}[result]
            body = [f"kept = {start}", *self.loop(scope, 1), "return kept"]
        self.helpers.append((name, kinds, result))
        return [head, *indented(body)]

    def action(self):
        head, scope = self.signature(self.fresh("act"), self.kinds())
        guard = [f"require({self.value('bool', scope, 1)})"] if self.chance(0.4) else []
        body = self.block(scope, 2, self.random.randint(2, 3))
        return [f"@spec.{self.pick(['action', 'environment'])}()", head, *indented(guard + body)]

    def stir(self, name, favours=False):
        """With `favours`, it is always the first pod or node that changes."""
        [(kind, place)] = self.fields[name][1].items()
        line = STIRS[kind].format(place.replace("<Pod>", "pod").replace("<Node>", "node"))
        kinds = {"pod": "Pod", "other": "Pod", "node": "Node", "color": "Color", "by": "int"}
        kinds = {word: kind for word, kind in kinds.items() if re.search(rf"(?<!\.)\b{word}\b", line)}
        body = [line]
        if favours and (first := next((word for word in kinds if kinds[word] in ("Pod", "Node")), None)):
            body = [f"for {first} in {kinds.pop(first)}:", f"    {line}", "    break"]
        listed = "".join(f", {word}: {PARAMETERS[kind]}" for word, kind in kinds.items())
        return ["@spec.environment()", f"def {self.fresh('stir')}(w: World{listed}):", *indented(body)]

    def property(self, kind):
        name = self.fresh("claim")
        head, scope = self.signature(name, self.kinds(), ("old", "w") if kind == "step" else ("w",))
        claim = " or ".join(self.value("bool", scope, 2) for _ in range(2))
        if kind == "step" and self.chance(0.5):
            claim = f"w.touched is None and ({claim})"
        return [f'@spec.{kind}("{name}")', head, f"    return {claim}"]

    def world(self):
        world = ["touched: Annotated[Pod | None, Transient]"]
        for name, (annotation, _) in self.fields.items():
            world.append(f"{name}: {annotation.format(blocks=', blocks=True' if self.chance(0.75) else '')}")
        return world

    def source(self):
        while True:
            try:
                return self.text()
            except Missing:
                self.helpers.clear()

    def text(self):
        world = self.world()
        lock = self.chance(0.5)
        world += ["holder: Pod | None", "inside: set[Pod]"] * lock
        sizes = {"pods": self.pick([1, 2, 2, 3, 3]), "nodes": self.pick([1, 2, 2]), "budget": self.pick([1, 2])}
        parts = [[HEADER], ["class World(Record):", *indented(world)], [f'spec = Spec("random", World, sizes={sizes})']]
        parts += [self.helper() for _ in range(self.random.randint(0, 2))]
        if "ready" in self.fields and self.chance(0.5):
            parts.append(["@spec.initial", "def start(w: World):", "    w.ready = {pod for pod in Pod}"])
        parts += [self.action() for _ in range(self.random.randint(3, 4))]
        for name in self.random.sample(list(self.fields), self.pick([1, 2, 3])):
            parts.append(self.stir(name, favours=not self.orderly and self.chance(0.5)))
        if lock:
            parts.append([LOCK.format(guard=self.value("bool", Scope({"p": "Pod"}), 1))])
        parts += [self.property(kind) for kind in ("always", "always", "step", "at_rest")]
        return joined(parts)
