"""Declaring a spec: the state, the actions and the properties of one thing to check."""

import copy
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from checker.language import replacements
from checker.language.amendments import Amendable
from checker.language.annotations import hints_of
from checker.language.config import Change
from checker.language.declaring import (
    check_type,
    checked_function,
    checked_import,
    checked_list,
    checked_name,
    checked_revisions,
    checked_sizes,
    every_change,
    is_strong,
    signature_member,
)
from checker.language.definition import (
    FIXED,
    Action,
    Clause,
    Definition,
    EarlierLayout,
    Function,
    GoCode,
    Kind,
    Property,
    Signature,
    site_of,
    summary_of,
)
from checker.language.errors import ModelError, calling_site, suggest
from checker.language.findings import Finding
from checker.language.lifecycle import Lifecycle
from checker.language.records import Record

F = TypeVar("F", bound=Function)
# An action or a process. In a spec with processes, also a `Step` or its name.
On = Any


class Spec(Amendable):
    """What to check. The first of `revisions` is the default; `fixed` has every change unless given.

    `lifecycles`, `assumptions` and `matrix` (the changes to combine in a fix matrix) are for reports.
    `go_templates` is a folder with the Jinja templates of its Go exports.
    """

    def __init__(
        self,
        name: str,
        state: type[Record],
        *,
        summary: str = "",
        sizes: Mapping[str, int] | None = None,
        changes: Sequence[Change] = (),
        revisions: Mapping[str, Sequence[Change]] | None = None,
        lifecycles: Sequence[Lifecycle[Any, Any]] = (),
        assumptions: Sequence[str] = (),
        matrix: Sequence[Change] | None = None,
        go_templates: Path | None = None,
    ) -> None:
        if not (isinstance(state, type) and issubclass(state, Record)):
            raise ModelError(f"the state of {name} is not a Record class", "Write `class World(Record): ...`.")
        check_type(summary, str, "`summary`")
        listed = checked_revisions(revisions or {"default": ()})
        every = every_change(changes, listed)
        listed.setdefault(FIXED, every)
        definition = Definition(
            name=checked_name(name, "a spec"),
            state=state,
            summary=summary,
            sizes=checked_sizes(sizes or {}),
            changes={checked_name(change.name, "a change"): change for change in every},
            revisions={
                checked_name(revision, "a revision"): frozenset(change.name for change in members)
                for revision, members in listed.items()
            },
            lifecycles=checked_list(lifecycles, Lifecycle, "lifecycles"),
            assumptions=checked_list(assumptions, str, "assumptions"),
            matrix=None if matrix is None else checked_list(matrix, Change, "matrix"),
            go_templates=go_templates,
            site=calling_site(),
        )
        for change in definition.matrix or ():
            if change.name not in definition.changes:
                raise ModelError(f"`matrix` has {change.name}, which is not one of `changes`")
        self._begin(definition)

    @property
    def name(self) -> str:
        return self._definition.name

    @name.setter
    def name(self, name: str) -> None:
        self._amend(name=checked_name(name, "a spec"))

    def extend(
        self,
        name: str,
        *,
        state: type[Record] | None = None,
        sizes: Mapping[str, int] | None = None,
        changes: Sequence[Change] = (),
        revisions: Mapping[str, Sequence[Change]] | None = None,
    ) -> Self:
        """An independent copy under another name, to add to.

        `state` is a subclass with more fields. `revisions` switches changes on in the revisions that it names;
        `fixed` gains all the new `changes` unless it is named. The fix matrix varies the new changes.
        """
        base = self._definition
        if state is not None and (base.compiler or not (isinstance(state, type) and issubclass(state, base.state))):
            advice = f"Write `class Mine({base.state.__name__}): ...`."
            raise ModelError(
                f"`state` must be a subclass of the state of {base.name}",
                "The state of goroutines is the objects that they use." if base.compiler else advice,
            )
        listed = checked_revisions(revisions or {})
        for revision in listed.keys() - base.revisions.keys():
            raise ModelError(f"{base.name} has no revision {revision!r}", suggest(str(revision), base.revisions))
        known = dict(base.changes)
        for change in every_change(changes, listed):
            if known.setdefault(checked_name(change.name, "a change"), change) != change:
                raise ModelError(f"{base.name} already has another change {change.name}", "Give yours a new name.")
        new = tuple(change for change in known.values() if change.name not in base.changes)
        listed.setdefault(FIXED, new)
        definition = replace(
            base,
            name=checked_name(name, "a spec"),
            state=state or base.state,
            sizes={**base.sizes, **checked_sizes(sizes or {})},
            changes=known,
            revisions={key: on.union(c.name for c in listed.get(key, ())) for key, on in base.revisions.items()},
            matrix=new or base.matrix,
            site=calling_site(),
            own_initial=None,
            base=base.base or base,
        )
        extension = copy.copy(self)
        extension._begin(definition)
        return extension

    def replace(self, target: Function, *, only_with: Change) -> Callable[[F], F]:
        """While the change is on, this spec runs the decorated function wherever its model calls `target`.

        A call of `target` in the decorated function's own body runs the original.
        """
        if self._definition.compiler:
            raise ModelError("a function of a GoSpec cannot be replaced", "Copy its model, and edit the copy.")
        replacements.check_target(target, self._definition.replacements)
        check_type(only_with, Change, "`only_with`")
        if only_with.name not in self._definition.changes:
            advice = 'List it, as in `spec = shipped.extend("mine", changes=[CHANGE])`.'
            raise ModelError(f"{self.name} has no change {only_with.name}", advice)

        def register(function: F) -> F:
            new = replacements.Replacement(target, checked_function(function), only_with)
            replacements.check_fit(new, self._definition.replacements)
            self._amend(replacements=(*self._definition.replacements, new))
            return function

        return register

    def go_code(self, function: Function, body: str, *, imports: Sequence[str] = ()) -> None:
        """The Go that exported tests run for this action or property: the body of a function of the binding's."""
        check_type(body, str, "the Go code")
        if not body.strip():
            raise ModelError("the Go code is empty")
        actions, properties = self._definition.actions.values(), self._definition.properties.values()
        keys = [("action", known.name) for known in actions if known.function is function]
        keys += [("property", known.name) for known in properties for c in known.clauses if c.function is function]
        if not keys:
            problem = f"{getattr(function, '__name__', function)!r} is not the function of an action or a property"
            raise ModelError(f"{problem} of {self.name}", "Give the function itself, after it is declared.")
        packages = tuple(map(checked_import, checked_list(imports, str, "imports")))
        code = GoCode(textwrap.dedent(body).strip(), packages)
        self._amend(go_code={**self._definition.go_code, **dict.fromkeys(keys, code)})

    def initial(self, function: F) -> F:
        """Set up the first state. Without this, every field starts at its default.

        That of an extension runs after the one that it inherits.
        """
        checked_function(function)
        setups, first = self._definition.setups, self._definition.own_initial
        if function in setups[-1:]:
            return function
        if first:
            raise ModelError(
                f"{self.name} already has an initial state, from {first.__name__} at {site_of(first).short}",
                "Mark one function, and call the other from it.",
            )
        self._amend(setups=(*setups, function), own_initial=function)
        return function

    def picture(self, function: F) -> F:
        """How the report draws a state: rows of boxes, by title. It is ordinary Python, and is not checked."""
        self._amend(picture=checked_function(function))
        return function

    def earlier_layout(self, view: Function, *, without: Sequence[str] = ()) -> None:
        """Keep the traces and the Go binding of an earlier version of the spec working. Declare the oldest first.

        `view` takes the state, and returns a Record of the fields that had another form then, or are gone.
        """
        result = hints_of(checked_function(view)).get("return")
        if not (isinstance(result, type) and issubclass(result, Record)):
            problem = f"{view.__name__} does not say which Record it returns"
            raise ModelError(problem, "Annotate its result, as in `-> FirstLayout`.", site_of(view))
        layout = EarlierLayout(view, checked_list(without, str, "without"))
        self._amend(earlier_layouts=(*self._definition.earlier_layouts, layout))

    def lane(self, name: str, *actions: On) -> None:
        """Name the goroutine that takes these actions. The report draws a lane for it."""
        check_type(name, str, "the name of a lane")
        for action in actions:
            self._check_action(action, f"what is given to the lane {name}")
        names = (action if isinstance(action, str) else action.__name__ for action in actions)
        self._amend(lanes={**self._definition.lanes, **dict.fromkeys(names, name)})

    def action(
        self,
        *,
        go: str = "",
        only_with: Change | None = None,
        only_without: Change | None = None,
        fair: Literal["weak", "strong"] = "weak",
    ) -> Callable[[F], F]:
        """A step that the system takes by itself. `go` names the code it stands for."""
        return self._action(True, go, only_with, only_without, is_strong(fair))

    def environment(
        self, *, go: str = "", only_with: Change | None = None, only_without: Change | None = None
    ) -> Callable[[F], F]:
        """A step that the world outside may take, or never take."""
        return self._action(False, go, only_with, only_without)

    def always(self, name: str, *, when: Function | None = None) -> Callable[[F], F]:
        """True in every reachable state, for every value of the parameters after the state.

        With `when`, which may take any of those parameters, only where that is true. A note says if it never is.
        """
        return self._property(name, Kind.ALWAYS, when=None if when is None else checked_function(when))

    def at_rest(self, name: str) -> Callable[[F], F]:
        """True in every reachable state in which no internal action is enabled."""
        return self._property(name, Kind.AT_REST)

    def step(self, name: str, *, on: On = None) -> Callable[[F], F]:
        """True of the states before and after every step, or every step of the action `on`.

        With `on`, a parameter named like one of the action's takes its value. Use the same name
        again to cover another action.
        """
        return self._property(name, Kind.STEP, on)

    def sometimes(self, name: str) -> Callable[[F], F]:
        """True in some reachable state, for some value of the parameters."""
        return self._property(name, Kind.SOMETIMES)

    def eventually(
        self, name: str, *, when: Function | None = None, assuming: Function | None = None, for_good: bool = False
    ) -> Callable[[F], F]:
        """On every fair run, true at or after each state where `when` is, or else the initial state.

        Only runs on which `assuming` holds from some point on count. With `for_good` it must also stay
        true in the end. `when` and `assuming` may take any of the decorated function's parameters.
        """
        for function in filter(None, (when, assuming)):
            checked_function(function)
        return self._property(name, Kind.EVENTUALLY, when=when, assuming=assuming, for_good=for_good)

    def no_deadlock(self, name: str) -> Callable[[F], F]:
        """The decorated function says that something is waiting. Internal steps can always end that."""
        return self._property(name, Kind.DEADLOCK)

    def lemma(self, name: str) -> Callable[[F], F]:
        """Like `always`, but only a help to `check prove`, which proves it before relying on it."""
        return self._property(name, Kind.ALWAYS, is_lemma=True)

    def caveat(self, name: str, text: str) -> None:
        """A sentence about a property, which every run that checks the property prints."""
        check_type(text, str, "a caveat")
        properties = self._definition.properties
        if name not in properties:
            raise ModelError(f"{self.name} has no property {name!r}", suggest(str(name), properties))
        self._amend(properties={**properties, name: replace(properties[name], caveat=text)})

    def explain_sizes(self, /, **summaries: str) -> None:
        """What each of these sizes counts or limits, for `check list`."""
        for name, summary in summaries.items():
            if name not in self._definition.sizes:
                raise ModelError(f"{self.name} has no size {name!r}", suggest(name, self._definition.sizes))
            check_type(summary, str, f"the explanation of {name}")
        self._amend(size_summaries={**self._definition.size_summaries, **summaries})

    def finding(self, finding: Finding) -> None:
        """List a known defect with the spec. Without a signature, no violation is taken for it."""
        check_type(finding, Finding, "a finding")
        if self._definition.findings.get(finding.id, finding) != finding:
            raise ModelError(f"{self.name} already has another finding {finding.id}")
        self._amend(findings={**self._definition.findings, finding.id: finding})

    def signature(self, finding: Finding, *, breaks: Sequence[str], on: Sequence[On] = ()) -> Callable[[F], F]:
        """True of the states before and after the step in which the finding happens, a step of one of `on`.

        From then on, a violation of one of `breaks` is that finding. With a third parameter, such as a pod,
        that is so only for the same member in a property's parameter of that name.
        """
        self.finding(finding)
        for name in checked_list(breaks, str, "breaks"):
            if name not in (properties := self._definition.properties):
                raise ModelError(
                    f"`breaks` has {name!r}, which is no property of {self.name}", suggest(name, properties)
                )
        for action in checked_list(on, object, "on"):
            self._check_action(action)

        def register(function: F) -> F:
            member = signature_member(checked_function(function))
            signature = Signature(finding, function, tuple(breaks), tuple(on), member)
            self._amend(signatures=(*self._definition.signatures, signature))
            return function

        return register

    def _check_action(self, on: object, what: str = "`on`") -> None:
        if all(action.function is not on for action in self._definition.actions.values()):
            wanted = getattr(on, "__name__", str(on))
            raise ModelError(f"{what} is not an action of {self.name}", suggest(wanted, self._definition.actions))

    def _action(
        self, internal: bool, go: str, only_with: Change | None, only_without: Change | None, strong: bool = False
    ) -> Callable[[F], F]:
        check_type(go, str, "`go`")
        for change in (only_with, only_without):
            if change is not None:
                check_type(change, Change, "`only_with` or `only_without`")

        def register(function: F) -> F:
            name = checked_name(checked_function(function).__name__, "an action")
            actions = self._definition.actions
            if name in actions:
                raise ModelError(f"{self.name} already has an action {name}")
            action = Action(
                name, function, internal, go, only_with, only_without, site=calling_site(), is_strongly_fair=strong
            )
            self._amend(actions={**actions, name: action})
            return function

        return register

    def _property(
        self, name: str, kind: Kind, on: Function | None = None, is_lemma: bool = False, **details: Any
    ) -> Callable[[F], F]:
        checked_name(name, "a property")
        if on is not None:
            self._check_action(on)

        def register(function: F) -> F:
            summary, definition = summary_of(checked_function(function)), self._definition
            known = {**definition.properties, **definition.lemmas}.get(name)
            if known and (on is None or known.kind is not kind):
                raise ModelError(f"{self.name} already has a property {name}")
            known = known or Property(name, kind, summary, **details)
            added = {name: replace(known, clauses=(*known.clauses, Clause(function, on, calling_site())))}
            if is_lemma:
                self._amend(lemmas={**definition.lemmas, **added})
            else:
                self._amend(properties={**definition.properties, **added})
            return function

        return register
