"""How a state is written: as it is, or as an earlier version of its spec wrote it."""

from typing import Any

from checker.language.annotations import hints_of, record_shape
from checker.language.definition import EarlierLayout
from checker.language.errors import UsageError, find_name, raised_in_model
from checker.language.records import Record
from checker.language.system import System
from checker.traces.schema import normalize, schema_of


class Layout:
    def __init__(self, system: System, earlier: EarlierLayout | None = None) -> None:
        self._system, self._earlier = system, earlier
        self.schema: Any = schema_of(system.shape)
        if earlier:
            with system.config.activate():
                self._shape = record_shape(hints_of(earlier.view)["return"])
            self.schema = self._amended(self.schema, schema_of(self._shape))

    def _amended(self, present: Any, viewed: Any) -> dict[str, Any]:
        assert self._earlier
        return {name: value for name, value in present.items() if name not in self._earlier.without} | dict(viewed)

    def json(self, state: Record) -> dict[str, Any]:
        document = self._system.state_json(state)
        if not self._earlier:
            return document
        try:
            with self._system.config.activate():
                viewed = self._shape.assign(self._shape.zero(), self._earlier.view(state))
        except Exception as error:
            raise raised_in_model(error, f"This happened in {self._earlier.view.__name__}.") from None
        return self._amended(document, self._shape.to_json(viewed))


def first_layout(system: System) -> Layout:
    """That for which a spec's Go binding, and any script that reads its JSON, was written."""
    return Layout(system, next(iter(system.spec.earlier_layouts), None))


class StateReader:
    """Tells the layout of each state in a file by its fields. A path that two layouts share means the same in both."""

    def __init__(self, system: System) -> None:
        self._layouts = [Layout(system, earlier) for earlier in (None, *reversed(system.spec.earlier_layouts))]

    def read(self, given: Any) -> tuple[dict[str, Any], Layout]:
        errors = {}
        for layout in list(self._layouts):
            try:
                document = normalize(layout.schema, given, "state")
            except UsageError as error:
                errors[layout] = error
            else:
                # The next line most likely has the same.
                self._layouts.remove(layout)
                self._layouts.insert(0, layout)
                return document, layout
        names = given if isinstance(given, dict) else ()
        raise errors[min(errors, key=lambda layout: sum(not find_name(name, layout.schema) for name in names))]
