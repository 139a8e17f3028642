"""Preemption for an ask that requires a node: pkg/scheduler/objects/required_node_preemptor.go."""

from checker import note
from checker.process import Steps, choose
from model.core import fixes, notify, victims
from model.core.objects import App, Ask, Core
from model.kubernetes import Node


def try_preemption(core: Core, app: App, ask: Ask, node: Node) -> Steps:
    """PreemptionContext.tryPreemption."""
    eligible = filter_allocations(core, ask, node)
    if not eligible:
        return
    victim = choose(eligible)
    note(f"{ask} requires {node}, and is to preempt {victim}")
    is_marked = yield from victims.preempt(core, app, victim)
    if is_marked or not fixes.SEND_ONLY_MARKED:
        core.asks[ask].triggered = True
        notify.release(core, victim, core.shim.owes_preempted)


def filter_allocations(core: Core, ask: Ask, node: Node) -> set[Ask]:
    """PreemptionContext.filterAllocations."""
    return {
        victim
        for victim in core.nodes[node].allocations
        if victims.is_eligible(core.asks[victim]) and victims.is_no_higher(core.asks[victim], core.asks[ask])
    }
