"""A digest of a model's IR, by which to know it again in another process."""

import hashlib
import io
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from checker.ir.builder import Join
from checker.ir.nodes import Check, Model, Routine
from checker.language.errors import Site
from checker.language.shapes import Domain

# All that counts of these. They also hold the user's classes, places in files, or the lowering's own notes.
_PARTS: dict[type, Callable[[Any], tuple[object, ...]]] = {
    Domain: lambda domain: (domain.name, len(domain), domain.is_sort),
    Routine: lambda routine: (routine.parameters, routine.body, routine.result),
    Join: lambda _: (),
    Site: lambda _: (),
}


def fingerprint(model: Model, symmetric: Sequence[Domain]) -> str:
    """It is of a pickle, which is never loaded: that has every field of every node, and which nodes are the same."""

    def watched(check: Check) -> list[bool]:
        return [check.on in (None, action.function) for action in model.actions]

    actions = [(action.name, action.internal, routine) for action, routine in model.actions.items()]
    checks = [(c.property.name, c.property.kind, c.routine, c.on is None, watched(c)) for c in model.checks]
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.dispatch_table = dict.fromkeys(_PARTS, lambda thing: (list, (_PARTS[type(thing)](thing),)))
    pickler.dump((model.variables, model.transients, model.initial, actions, checks, list(symmetric)))
    return hashlib.sha256(file.getvalue()).hexdigest()
