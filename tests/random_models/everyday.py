"""Random specs with dict views, set operators, min and max, variable ranges and variable divisors."""

from random_models.families import Mixed
from random_models.writer import FIELDS, HEADER, indented

CONSTANTS = """
WARM, COLD = frozenset({Color.RED, Color.GREEN}), {Color.BLUE}
WEIGHT = {Color.BLUE: 3, Color.RED: -1}
"""
# <Small> is an integer whose type allows few values, and <Local> a set that may hold None.
INTEGERS = ["w.load.values()", "(<int>, <int>)", "WEIGHT.values()", "range(<Small>)", "range(<Small>, <Small>)"]
SOURCES = [
    *((source, "int") for source in INTEGERS),
    *(("range(<Small>, <Small>, -2)", "int"), ("reversed(range(<Small>, 3, 2))", "int")),
    *(("w.peer.values()", "Pod?"), ("w.peer.keys()", "Pod"), ("w.entries.values()", "Entry")),
    *(("w.links.values()", "set[Pod]"), ("NEXT.values()", "Color"), ("reversed(w.line)", "Pod")),
]
PAIRS = [
    *(("w.load.items()", "Node", "int"), ("w.peer.items()", "Pod", "Pod?"), ("w.links.items()", "Pod", "set[Pod]")),
    *(("w.entries.items()", "Pod", "Entry"), ("WEIGHT.items()", "Color", "int"), ("enumerate(w.line)", "int", "Pod")),
    *(("enumerate(reversed(w.line), <Small>)", "int", "Pod"), ("enumerate(range(<Small>), start=1)", "int", "int")),
    *(("zip(range(<Small>), reversed((1, <int>)))", "int", "int"), ("zip(Color, w.line)", "Color", "Pod")),
]
OPERATORS = ["|", "&", "-", "^"]
METHODS = ["union", "intersection", "difference", "symmetric_difference"]
TESTS = [*(f"({{}} {sign} {{}})" for sign in ("<", "<=", ">", ">=", "==")), "{}.issubset({})", "{}.issuperset({})"]
TESTS.append("{}.isdisjoint({})")


class Everyday(Mixed):
    header = HEADER + CONSTANTS

    def choose_fields(self):
        return [*self.some(["load", "level"], [1]), *self.some(["ready", "links", "seen"], [1]), self.other_field()]

    def other_field(self):
        return self.pick(["peer", "peer", "entries", "line", "line", "budget", "leader"])

    def usable(self, templates):
        """Those that name no field which this model lacks."""
        lacking = [f"w.{name}" for name in FIELDS if name not in self.fields]
        return [template for template in templates if not any(name in str(template) for name in lacking)]

    def value(self, kind, scope, depth):
        forms = {
            "Small": ["<!int>", "<!int>", "2", "len(<@set[Pod]>)", "(<!int> + 1)", 'size("budget")'],
            "Local": ["<!set[Pod]>", "{<Pod?>, <Pod>}", "set(w.peer.values())", "(<!set[Pod]> | {None})"],
            "set[Color]": ["<!set[Color]>", "(WARM - <!set[Color]>)", "(COLD ^ <!set[Color]>)", "{<Color>}"],
        }.get(kind)
        return self.one_of(self.usable(forms), scope, 0) if forms else super().value(kind, scope, depth)

    def compound(self, kind, scope, depth):
        sign, method, test = self.pick(OPERATORS), self.pick(METHODS), self.pick(TESTS)
        best, divide, numbers = self.pick(["min", "max"]), self.pick(["//", "%"]), self.pick(self.usable(INTEGERS))
        templates = {
            "bool": [
                *(test.format("<Local>", "<Local>"), test.format("<set[Color]>", self.pick(["WARM", "COLD", "set()"]))),
                *(test.format("<@set[Pod]>", "<set[Pod]>"), f"(<Pod?> in (<Local> {sign} <Local>))"),
                *(f"(<int> in {numbers})", f"any({numbers})", f"all({numbers})", "(<Pod?> in w.peer.values())"),
                *("(<Pod?> in w.peer.keys())", "((<Pod>, <Pod?>) in w.peer.items())", "(w.peer.get(<Pod?>) is None)"),
                *("(<Pod?> in w.entries)", "(<Pod?> not in w.links)"),
            ],
            "int": [
                *(f"(<int> {divide} (<int> or -2))", f"(<int> {divide} len(Pod))", f"(<int> {divide} -3)"),
                *(f"{best}({numbers}, default=<int>)", f"{best}(<int>, <int>, <int>)", f"sum({numbers}, <int>)"),
                *(f"len({numbers})", "WEIGHT.get(<Color?>, 0)", f"len(<Local> {sign} <Local>)"),
                f"{best}({numbers}, key={self.pick(['abs', 'lambda n: n % 2', 'lambda n: n * <Small>'])}, default=2)",
                *([f"(<int> {divide} <int>)", f"{best}({numbers})"] * self.raising),
            ],
            "Pod": [
                *("(w.line[-1] if w.line else <Pod>)", *["w.line[<Small>]"] * self.raising),
                f"{best}(Pod, key=lambda each: len(w.links[each]))",
            ],
            "set[Pod]": [
                *(f"(<@set[Pod]> {sign} <set[Pod]>)", f"<@set[Pod]>.{method}(<set[Pod]>)", "set(Pod)", "set(w.line)"),
                *("set(<@set[Pod]>)", f"(set() {sign} <@set[Pod]>)", "(set(w.peer.values()) - {None})"),
            ],
        }.get(kind, [])
        forms = [lambda: self.one_of(self.usable(templates), scope, depth)] * 3
        forms.append(lambda: super(Everyday, self).compound(kind, scope, depth))
        if kind in ("int", "bool"):
            forms += [lambda: self.reduction(kind, scope, depth)] * 2
        return self.any_of(forms)

    def clause(self, scope, **changes):
        """The head of a loop, and the scope inside it."""
        source, *kinds = self.pick(self.usable([*SOURCES, *PAIRS, ("Pod", "Pod"), ("<!set[Pod]>", "Pod")]))
        source, names = self.fill(source, scope, 0), [self.fresh("x") for _ in kinds]
        for name, kind in zip(names, kinds, strict=True):
            scope = scope.having(name, kind, **changes)
        return f"for {', '.join(names)} in {source}", scope

    def reduction(self, kind, scope, depth):
        head, inner = self.clause(scope)
        head += f" if {self.value('bool', inner, 1)}" if self.chance(0.4) else ""
        term = self.value(kind, inner, depth)
        if kind == "bool":
            return f"{self.pick(['any', 'all'])}({term} {head})"
        function = self.pick(["min", "max", "sum"])
        scale = self.pick([1, 1, 1, 37])  # wide terms take several digits
        return f"{function}(({term} * {scale} {head}), {'start' if function == 'sum' else 'default'}=1)"

    def loop(self, scope, depth):
        head, inner = self.clause(scope, in_loop=True)
        if ".line" in head or head.endswith(("]", "ready")):
            return super().loop(scope, depth)
        return [f"{head}:", *indented(self.block(inner, depth))]

    def branch(self, scope, depth):
        if self.chance(0.6):
            return super().branch(scope, depth)
        name = self.fresh("v")
        head, inner = f"if ({name} := {self.value('int', scope, 1)}) > 0", scope.having(name, "int")
        return [f"{head} or {self.value('bool', inner, 1)}:", *indented(self.block(inner, depth))]

    def effect(self, scope):
        sign, method = self.pick(OPERATORS), self.pick(METHODS).replace("union", "") + "_update"
        templates = [f"<!set[Pod]> {sign}= <set[Pod]>", f"<@set[Pod]>.{method.lstrip('_')}(<set[Pod]>)"]
        templates += [f"<!set[Color]> {sign}= <set[Color]>", "<!set[Color]> = <set[Color]>", "<@int> = <int> % 3"]
        templates.append("<@set[Pod]>.update(p for p in Pod if p not in <!set[Pod]>)")
        return [self.one_of(templates, scope, self.pick([1, 2]))] if self.chance(0.7) else super().effect(scope)
