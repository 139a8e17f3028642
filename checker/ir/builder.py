"""Emits statements, and merges the paths that meet after a branch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

from checker.ir import exprs
from checker.ir.nodes import (
    Block,
    Branch,
    Comparison,
    Const,
    Declare,
    Exit,
    Expr,
    For,
    Halt,
    If,
    Let,
    Load,
    Op,
    Parameter,
    Scope,
    Statement,
    Stop,
    Storage,
    Store,
    Temp,
    Type,
    Var,
    code_of,
)
from checker.ir.values import (
    Binding,
    Case,
    Group,
    Method,
    Place,
    Scalar,
    Static,
    Unusable,
    Value,
    Variant,
    as_message,
    as_scalar,
    cases_of,
    describe,
    is_message_or_none,
    is_none,
    same,
    scalar_type,
)
from checker.language.errors import ModelError, Site
from checker.language.shapes import BoolShape, ChoiceShape, Domain, IntShape, ScalarShape

MAX_STATEMENTS = 400_000


class Unreachable(Exception):
    """The path being lowered has ended: it returned, left a loop or stopped."""


class Arrival(NamedTuple):
    block: Block
    position: int
    bindings: dict[str, Binding]
    not_none: frozenset[Expr]
    loops: int


@dataclass(eq=False)
class Join:
    """A point where paths meet. It is also the label of the Scope that ends there."""

    block: Block
    position: int
    loops: int
    arrivals: list[Arrival] = field(default_factory=list)
    # Whether other paths meet here too, on which what is being merged is never used.
    is_partial: bool = False


@dataclass
class LocalSet:
    """Whether a local set holds None. The variable is read only once a line has been met that may set it."""

    none: Var
    may_hold_none: bool
    was_used: bool = False


class Turns(NamedTuple):
    """What any_order() needs for one domain."""

    parameters: list[Parameter]
    are_taken: Place


class Builder:
    def __init__(self, pure: bool, sees_transients: bool, expects_none: bool) -> None:
        self.pure, self.sees_transients, self.expects_none = pure, sees_transients, expects_none
        self.block: Block = []
        self.not_none: frozenset[Expr] = frozenset()
        self.fixed_sizes: set[str] = set()
        self.branches: set[Branch] = set()
        # Loops over a local set, which has no order in Python.
        self.unordered: list[For] = []
        # The local sets that do have one, from in_order().
        self.ordered: set[Var] = set()
        # For a proof: any_order() of a sort gives a plain loop, which `independence.py` must then accept.
        self.keeps_loops = False
        self.orders: dict[Domain, Turns] = {}
        # The members of the loops that are known to mean the same in every order.
        self.impartial: set[Temp] = set()
        self.local_sets: dict[Var, LocalSet] = {}
        # The ids of the empty sets whose type a later line may show.
        self.untyped_sets: set[int] = set()
        # The functions of the steps that `hurry` can take here.
        self.hurried: set[Callable[..., object]] = set()
        self.site: Site | None = None
        self.calls = 0
        self.loops = 0
        self._statements = 0

    def emit(self, statement: Statement) -> None:
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise ModelError(
                f"this is more than {MAX_STATEMENTS:,} statements once calls and loops are written out",
                "Shorten the loops over range(), or split the action.",
            )
        self.block.append(statement)

    def let(self, value: Expr | Load, kind: Type, optional: bool = False) -> Temp:
        temp = Temp(kind, optional)
        self.emit(Let(temp, value))
        return temp

    def name(self, value: Value) -> Value:
        """Compute a value once, since it may be used many times."""
        if isinstance(value, Scalar) and isinstance(value.expr, Op) and value.expr.type is not bool:
            return replace(value, expr=self.let(value.expr, value.expr.type, value.optional))
        if isinstance(value, Group):
            return Group(value.cls, tuple(map(self.name, value.items)))
        return value

    def stop_if(self, condition: Expr, why: Halt) -> None:
        if condition == exprs.TRUE:
            self.emit(Stop(why))
            raise Unreachable
        if condition != exprs.FALSE:
            self.emit(If(condition, [Stop(why)], []))
            self.not_none |= exprs.not_none(condition, False)

    def maybe_none(self, value: Scalar) -> Expr:
        """The condition under which a value is None."""
        if not value.optional or value.expr in self.not_none:
            return exprs.FALSE
        assert isinstance(value.expr.type, Domain)
        return exprs.binary("eq", value.expr, exprs.none_of(value.expr.type))

    def member(self, value: Value, domain: Domain) -> Expr:
        """A value that is used as a key: None is an error in the model."""
        scalar = as_scalar(value, domain)
        self.stop_if(self.maybe_none(scalar), Halt.ERROR)
        return scalar.expr

    @contextmanager
    def inside(self, block: Block, not_none: frozenset[Expr] = frozenset()) -> Iterator[None]:
        """Lower into a nested block, whose path may end there."""
        outer = self.block, self.not_none
        self.block, self.not_none = block, self.not_none | not_none
        try:
            yield
        except Unreachable:
            pass
        finally:
            self.block, self.not_none = outer

    @contextmanager
    def loop(self, domain: Domain) -> Iterator[Temp]:
        statement = For(Temp(domain, name=domain.name.lower()), [], self.site)
        self.emit(statement)
        self.loops += 1
        try:
            with self.inside(statement.body):
                yield statement.temp
        finally:
            self.loops -= 1

    def join(self) -> Join:
        return Join(self.block, len(self.block), self.loops)

    def arrive(self, join: Join, bindings: dict[str, Binding]) -> None:
        join.arrivals.append(Arrival(self.block, len(self.block), dict(bindings), self.not_none, self.loops))

    def jump(self, join: Join, bindings: dict[str, Binding]) -> NoReturn:
        self.arrive(join, bindings)
        self.emit(Exit(join))
        raise Unreachable

    def scoped(self, body: Callable[[Join], dict[str, Binding]]) -> dict[str, Binding]:
        """Lower a body that may jump to its own end. It returns the bindings of the path that does not."""
        join = self.join()
        block: Block = []
        with self.inside(block):
            self.arrive(join, body(join))
        if [arrival.block is block for arrival in join.arrivals] == [True]:
            self.block.extend(block[: join.arrivals[0].position])
        else:
            self.emit(Scope(join, block))
        return self.merge(join)

    def fork(
        self, condition: Expr, then: Callable[[], dict[str, Binding]], otherwise: Callable[[], dict[str, Binding]]
    ) -> dict[str, Binding]:
        """Lower both arms of a branch, each returning its bindings, and merge them."""
        if isinstance(condition, Const):
            return then() if condition.value else otherwise()
        join = self.join()
        statement = If(condition, [], [])
        for block, holds, arm in ((statement.then, True, then), (statement.otherwise, False, otherwise)):
            with self.inside(block, exprs.not_none(condition, holds)):
                self.arrive(join, arm())
        if len(join.arrivals) == 2 and all(map(_is_harmless, statement.then + statement.otherwise)):
            self.block.extend(statement.then + statement.otherwise)
            return self.merge(join, condition)
        self.emit(statement)
        return self.merge(join)

    def choose(self, condition: Expr, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        return usable(self.fork(condition, lambda: {"": then()}, lambda: {"": otherwise()})[""], "this expression")

    def when(self, condition: Expr, then: Callable[[], object]) -> None:
        def arm() -> dict[str, Binding]:
            then()
            return {}

        self.fork(condition, arm, dict)

    def merge(self, join: Join, condition: Expr | None = None) -> dict[str, Binding]:
        """With a condition, the two arms were written one after the other and it selects between them."""
        if not join.arrivals:
            raise Unreachable
        self.not_none = frozenset.intersection(*(arrival.not_none for arrival in join.arrivals))
        if len(join.arrivals) == 1 and join.arrivals[0].loops <= join.loops and not join.is_partial:
            return dict(join.arrivals[0].bindings)
        merged: dict[str, Binding] = {}
        for name in dict.fromkeys(name for arrival in join.arrivals for name in arrival.bindings):
            options = [arrival.bindings.get(name, _UNSET) for arrival in join.arrivals]
            merged[name] = self._merge(join, options, condition)
        return merged

    def _merge(self, join: Join, options: Sequence[Binding], condition: Expr | None) -> Binding:
        first = options[0]
        # What was computed inside a loop has to be carried out of it in a variable.
        from_loop = any(arrival.loops > join.loops for arrival in join.arrivals)
        if all(first is option or same(first, option) for option in options[1:]):
            needs_variable = from_loop or (join.is_partial and condition is None)
            if not needs_variable or not isinstance(first, Scalar | Group | Variant | Place | Method):
                return first
        for option in options:
            if isinstance(option, Unusable):
                return option
        mixed = Unusable("is " + " on one path and ".join(dict.fromkeys(map(describe, options))) + " on another")
        if messages := _as_messages(options):
            options = messages
            if len({_class_of(case.value) for message in messages for case in cases_of(message)}) > 1:
                return self._merge_classes(join, messages, condition) or mixed
        groups = [option for option in options if isinstance(option, Group)]
        if len(groups) == len(options) and len({(group.cls, len(group.items)) for group in groups}) == 1:
            items = [self._merge(join, column, condition) for column in zip(*(g.items for g in groups), strict=True)]
            values = [item for item in items if isinstance(item, Value)]
            return Group(groups[0].cls, tuple(values)) if len(values) == len(items) else mixed
        if isinstance(first, Place):
            places = [
                option
                for option in options
                if isinstance(option, Place) and option.tree is first.tree and option.before == first.before
            ]
            if len(places) < len(options) or (from_loop and _is_local(first)):
                return Unusable("is a different object on different paths")
            columns = zip(*([Scalar(expr) for expr in place.index] for place in places), strict=True)
            return replace(first, index=tuple(self._select(join, column, condition).expr for column in columns))
        kinds = {scalar_type(option) for option in options if not is_none(option)}
        kind = kinds.pop()
        if kinds or kind is None or (any(map(is_none, options)) and not isinstance(kind, Domain)):
            return mixed
        return self._select(join, [as_scalar(o, kind) for o in options if isinstance(o, Static | Scalar)], condition)

    def _merge_classes(self, join: Join, options: Sequence[Value], condition: Expr | None) -> Variant | None:
        paths = [{_class_of(case.value): case for case in cases_of(option)} for option in options]
        cases = []
        for cls in dict.fromkeys(cls for path in paths for cls in path):
            tests = [Scalar(path[cls].test if cls in path else exprs.FALSE) for path in paths]
            test = self._select(join, tests, condition).expr
            arrivals = [arrival for arrival, path in zip(join.arrivals, paths, strict=True) if cls in path]
            some = replace(join, arrivals=arrivals, is_partial=True)
            value = self._merge(some, [path[cls].value for path in paths if cls in path], condition)
            if not isinstance(value, Value):
                return None
            cases.append(Case(self.let(test, bool), value))
        return Variant(tuple(cases))

    def _select(self, join: Join, options: Sequence[Scalar], condition: Expr | None) -> Scalar:
        kind = options[0].expr.type
        if any(exprs.is_huge(option.expr) for option in options):
            raise ModelError("this may be a constant beyond 64 bits", "Use a smaller one, or only compare with it.")
        optional = any(
            option.optional and option.expr not in arrival.not_none
            for option, arrival in zip(options, join.arrivals, strict=True)
        )
        magnitude = max(option.magnitude for option in options)
        known = [option.possible for option in options if option.possible is not None]
        among = frozenset[int]().union(*known) if len(known) == len(options) else None
        ends = min(option.span[0] for option in options), max(option.span[1] for option in options)
        if condition is not None:
            expr = exprs.choose(condition, options[0].expr, options[1].expr)
            if isinstance(expr, Op) and expr.name == "ite":
                # It may be moved out of the branch that rules out None.
                may_be_none = isinstance(kind, Domain) and (optional or not all(map(_is_member, expr.args[1:])))
                expr = self.let(expr, kind, may_be_none)
            return Scalar(expr, optional, magnitude, among, ends)
        var = local_var(scalar_shape(kind, magnitude))
        for option, arrival in zip(options, join.arrivals, strict=True):
            arrival.block.insert(arrival.position, Store(var, (), option.expr))
        join.block.insert(join.position, Declare(var))
        may_be_none = optional or (join.is_partial and isinstance(kind, Domain))
        return Scalar(self.let(Load(var, ()), kind, may_be_none), optional, magnitude, among, ends)


_UNSET = Unusable("is not set on every path to this line")


def _class_of(case: Value) -> object:
    return case.cls if isinstance(case, Group) else None


def _as_messages(options: Sequence[Binding]) -> list[Value]:
    """Empty unless each is a message or None."""
    try:
        values = [as_message(option) for option in options if isinstance(option, Value)]
    except ModelError:  # a constant of a dataclass that is no plain message
        return []
    return values if len(values) == len(options) and all(map(is_message_or_none, values)) else []


def usable(binding: Binding, subject: str) -> Value:
    if isinstance(binding, Unusable):
        raise ModelError(f"{subject} {binding.reason}", "Give it one type, and a value on every path.")
    assert isinstance(binding, Value)
    return binding


def scalar_shape(kind: Type, magnitude: int) -> ScalarShape:
    if isinstance(kind, Domain):
        return ChoiceShape(kind, optional=True)
    return BoolShape() if kind is bool else IntShape("a local", -magnitude, magnitude)


def local_var(shape: ScalarShape) -> Var:
    return Var("local", shape, (), code_of(shape, shape.zero()), Storage.LOCAL)


def _is_local(place: Place) -> bool:
    tree = place.tree
    while isinstance(tree, dict) and tree:
        tree = next(iter(tree.values()))
    return isinstance(tree, Var) and tree.storage is Storage.LOCAL


def _is_harmless(statement: Statement) -> bool:
    """Whether it may also run when its branch is not taken."""
    if isinstance(statement, Scope) and isinstance(statement.label, Comparison):
        return all(_is_member(part) for index, _ in statement.label.sides for part in index)
    if not isinstance(statement, Let):
        return isinstance(statement, Declare)
    index = statement.value.at if isinstance(statement.value, Load) else ()
    return all(map(_is_member, index))


def _is_member(expr: Expr) -> bool:
    """Whether it is a valid index on every path."""
    return isinstance(expr, Const) or (isinstance(expr, Temp) and expr.type is not int and not expr.optional)
