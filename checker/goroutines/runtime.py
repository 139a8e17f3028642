"""What Go's runtime does by itself, as goroutines that loop on one step: contexts expire, and AfterFuncs fire."""

from collections.abc import Iterable, Iterator

from checker.goroutines.automaton import Node
from checker.goroutines.lifetimes import DEADLINE_EXCEEDED, Context, Lifetime
from checker.goroutines.operations import Operation, Verb
from checker.goroutines.primitives import Start
from checker.language.errors import ModelError


def timer(_: Lifetime) -> None:
    """Gives these goroutines their names, such as `timer_ctx`."""


def runtime_loops(objects: Iterable[object], automata: Iterable[list[Node]]) -> Iterator[tuple[Start, Node]]:
    for known in objects:
        if isinstance(known, Context) and known.timeout:
            yield _loop(Operation(Verb.CANCEL, f"{known.name} times out", known, DEADLINE_EXCEEDED, idle=True))
    callbacks: dict[Lifetime, Start] = {}
    for node in (node for nodes in automata for node in nodes):
        target, start = node.operation.target, node.operation.starts
        if start and isinstance(target, Lifetime) and callbacks.setdefault(target, start) != start:
            problem = f"{target.name} is given two different functions, or different arguments"
            raise ModelError(problem, "Give each AfterFunc a name of its own.", *node.sites[:1])
    for target, start in callbacks.items():
        yield _loop(Operation(Verb.FIRE, f"{target.name} fires", target, start, idle=True))


def _loop(operation: Operation) -> tuple[Start, Node]:
    node = Node(operation, "the runtime", (), ())
    node.following.append(node)
    return Start(operation.target, timer, (operation.target,)), node
