"""Random specs with a loop in any order, in an action or in a process."""

from random_models.families import Mixed
from random_models.writer import HEADER, Scope, indented

# What the loop runs over, and the type of its members.
COLLECTIONS = [
    ("Pod", "Pod"),
    ("w.ready", "Pod"),
    ("w.ready", "Pod"),
    ("{p for p in Pod if p not in w.ready}", "Pod"),
    ("Color", "Color"),
]
# Each shows the order.
TURNS = {
    "Pod": [["w.leader = x"], ["if len(w.line) < 2:", "    w.line.push(x)"], ["w.line.push(x)"]],
    "Color": [["w.tint = x"]],
}


class Orders(Mixed):
    header = HEADER + "\nfrom checker import any_order\nfrom checker.process import choose\n"
    effort = 3_000

    def choose_fields(self):
        self.orderly, self.sizes["pods"] = True, self.pick([1, 2, 2, 3, 3])
        return ["ready", "leader", "line", "tint"]

    def loop(self, scope):
        collection, kind = self.pick(COLLECTIONS)
        inner = scope.having("x", kind)
        body = [*self.pick(TURNS[kind]), *(self.effect(inner) if self.chance(0.5) else [])]
        if self.chance(0.3):
            body = [f"if {self.value('bool', inner, 1)}:", f"    {self.pick(['break', 'continue'])}", *body]
        lines = [f"for x in any_order({collection}):", *indented(body)]
        return [f"if {self.value('bool', scope, 1)}:", *indented(lines)] if self.chance(0.3) else lines

    def actions(self):
        if self.chance(0.3):
            # Whether the choice is made depends on the order.
            choice = ["if w.leader in w.ready:", "    w.tint = choose(Color)"]
            body = ["while True:", *indented(["yield", *self.loop(Scope()), *choice])]
            return [self.stir("ready"), ["@spec.process()", "def ranging(w: World):", *indented(body)]]
        head, scope = self.signature("ranging", self.pick([[], [], ["Pod"], ["bool"]]))
        return [self.stir("ready"), ["@spec.action()", head, *indented(self.loop(scope))]]
