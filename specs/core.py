"""What the specs of the core have in common."""

from pathlib import Path

from checker import Change, Record, Spec
from model.core import environment, fixes, goroutines
from model.core.objects import Core

GO_TEMPLATES = Path(__file__).parent / "core_go"
PAST_FIXES = [
    fixes.YUNIKORN_3239,
    fixes.YUNIKORN_1993,
    fixes.YUNIKORN_3036,
    fixes.YUNIKORN_3092,
    fixes.YUNIKORN_3219,
    fixes.YUNIKORN_2976,
    fixes.YUNIKORN_3190,
    fixes.YUNIKORN_3003,
    fixes.YUNIKORN_2806,
    fixes.YUNIKORN_3182,
    fixes.YUNIKORN_3193,
]
REPAIRS = [
    fixes.NODE_SET_IN_PICK,
    fixes.DROP_ASK_FIRST,
    fixes.COMMIT_UNDOES_PICK,
    fixes.CREDIT_WITHOUT_NODE,
    fixes.CREDIT_WHAT_IS_TAKEN,
    fixes.RECHECK_EMPTY_TRACKER,
    fixes.RECHECK_RESERVED_NODE,
    fixes.COUNT_UNDER_LOCK,
    fixes.COUNT_IN_QUEUES,
    fixes.EVICT_OWN_RESERVATION,
    fixes.CLEAR_TRIGGERED,
    fixes.MARK_ONCE,
    fixes.PREEMPT_UNDER_LOCK,
    fixes.SEND_ONLY_MARKED,
    fixes.NO_EXCESS_NO_RUN,
    fixes.RECHECK_QUOTA,
    fixes.REARM_QUOTA,
    fixes.DEALLOCATE_RESUMES,
    fixes.FORCE_UNDER_LOCK,
    fixes.DEALLOCATE_ONLY_PICKS,
]
MASTER = [*PAST_FIXES, fixes.YUNIKORN_3245]
REVISIONS: dict[str, list[Change]] = {"v1.9.0": PAST_FIXES, "master": MASTER, "fixed": [*MASTER, *REPAIRS]}
ASSUMPTIONS = [
    "every ask is one unit of one resource, and the shim's predicates accept every node",
    "applications are tried in the order of their names, and Go's maps are ranged over in one order",
    "after a pick that another goroutine overtakes, that pass places nothing more",
    "a change of a queue and its ancestors is one step",
    "no key is used twice, and a node that is removed does not come back",
]


class FirstLayout(Record):
    """No field has changed its form. Traces of the first layout only lack one."""


def first_layout(core: Core) -> FirstLayout:
    return FirstLayout()


def new_spec(name: str, state: type[Core], summary: str, sizes: dict[str, int], assumptions: list[str]) -> Spec:
    spec = Spec(
        name,
        state,
        summary=summary,
        sizes=sizes,
        changes=[*MASTER, *REPAIRS, fixes.NO_APP_REMOVAL],
        revisions=REVISIONS,
        assumptions=[*ASSUMPTIONS, *assumptions],
        matrix=[],
        go_templates=GO_TEMPLATES,
    )
    spec.earlier_layout(first_layout, without=["untried_apps"])
    spec.process()(goroutines.schedule)
    spec.process(on_demand=True)(goroutines.handle_alloc_event)
    spec.process(on_demand=True)(goroutines.handle_node_event)
    spec.environment(go="RMProxy.UpdateApplication", only_without=fixes.NO_APP_REMOVAL)(environment.remove_application)
    spec.environment(go="RMProxy.UpdateNode")(environment.remove_node)
    return spec
