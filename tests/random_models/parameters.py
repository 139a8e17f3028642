"""Random specs whose functions take components, sets and tuples, and specs with several initial states."""

import re

from random_models.families import ROW_FIELDS, Mixed
from random_models.writer import FIELDS, PARAMETERS, Scope, indented

KINDS = PARAMETERS | {"set[Pod]": "set[Pod]", "Message": "Message"}


class Compound(Mixed):
    """With three pods and only their rows, the row memo meets a set of pods."""

    effort = 1_200

    def choose_fields(self):
        if self.chance(0.3):
            self.orderly, self.sizes["pods"] = True, 3
            return self.some(ROW_FIELDS, [1, 2])
        return [self.pick(["ready", "links", "placed", "mail"]), *super().choose_fields()[:1]]

    def kinds(self):
        return [*self.pick([[], ["Pod"], ["Node"]]), self.pick(["set[Pod]", "set[Pod]", "Message"])]

    def signature(self, name, kinds, states=("w",)):
        names = {self.fresh("a"): kind for kind in kinds}
        listed = [f"{state}: World" for state in states] + [f"{n}: {KINDS[kind]}" for n, kind in names.items()]
        return f"def {name}({', '.join(listed)}):", Scope(names, states=states)

    def actions(self):
        name = self.fresh("act")
        head, scope = self.signature(name, ["Pod", "set[Pod]"])
        pod, some = scope.names
        change = self.pick([f"{some}.discard({pod})", f"{some}.add({pod})", "pass"])
        guard = self.pick([f"{pod} in {some}", f"len({some}) == 1", some, f"not {some}"])
        lines = ["@spec.action()", head, *indented([f"require({guard})", change, *self.effect(scope)])]
        # It must see the set as it was chosen, whatever the action did to its own.
        lines += ["", f'@spec.step("true-{name}", on={name})', head.replace("(w:", "_kept(old: World, w:")]
        lines.append(f"    return bool({guard})")
        return [self.stir(self.pick(list(self.fields))), self.small_action(self.kinds(), 1), lines]


class Components(Mixed):
    """The fields are those of a component, two records down, and `hit` is that of another."""

    def text(self):
        text = super().text().replace("class World(Record):", "class Part(Record):")
        text = re.sub(
            r"(def stir\d+\(w: )World(.*:\n)", r"\1Part, other_part: Other\2    other_part.hit = True\n", text
        )
        world = [
            "class Other(Record):\n    hit: bool",
            "class Mine(Part):\n    spare_flag: bool",
            "class Outer(Record):\n    mine: Mine",
            "class World(Record):\n    other: Other\n    outer: Outer",
            "spec = Spec(",
        ]
        return text.replace(": World", ": Part").replace("spec = Spec(", "\n\n".join(world))


class Starts(Compound):
    """The first choice of arguments is never ruled out, so that there is an initial state."""

    def choose_fields(self):
        return ["ready", *self.some([name for name in FIELDS if name != "ready"], [1, 2])]

    def kinds(self):
        return Mixed.kinds(self)

    def actions(self):
        kinds = self.some(["Node", "Color", "int", "set[Pod]", "Message"], [0, 1])
        head, scope = self.signature("start", ["bool", "Pod", *kinds])
        guard = f"require(not {next(iter(scope.names))} or {self.value('bool', scope, 1)})"
        places = ["<@bool> = <bool>", "<@Color> = <Color>", "<@Pod?> = <Pod>", "<@Node?> = <Node>"]
        places += ["<!set[Pod]> = <set[Pod]>", "<!set[Pod]>.add(<Pod>)", "<@Queue[Message]>.push(<Message>)"]
        body = [self.one_of(places, scope, 0), guard, self.one_of(places[:-1], scope, 0)]
        return [["@spec.initial", head, *indented(body)], *Mixed.actions(self)]
