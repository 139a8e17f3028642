"""The steps of `shim` in which the known findings happen."""

from checker import Spec
from model import shim_steps as steps
from model.core.ledger import Holding
from model.kubernetes import Pod, api_server
from model.queued import QueuedWorld
from model.scheduler_interface import Asking, NodeAction
from model.shim.task_state import TaskEvent
from specs import scheduling_signatures as shared


def handles(before: QueuedWorld, kind: Asking, pod: Pod) -> bool:
    request = before.queues.core_allocations.peek()
    return request.kind is kind and request.pod == pod


def rollback_is_lost(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return handles(before, Asking.ROLLBACK, pod) and after.core.pods[pod].entry is Holding.STALE


def overtakes_removal(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    """It is placed on a node that the shim has already removed and added again."""
    node = after.core.pods[pod].node
    is_replaced = any(known.node == node and known.action is NodeAction.CREATE for known in after.queues.core_nodes)
    return handles(before, Asking.EXISTING, pod) and node in after.core.pods[pod].counted_on and is_replaced


def recovery_is_rejected(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return handles(before, Asking.EXISTING, pod) and shared.is_unknown(
        before, before.queues.core_allocations.peek().node
    )


def revives_finished_pod(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return before.cache.pods[pod].cached is None and after.cache.pods[pod].cached is not None


def release_finds_nothing(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    """The core sends no reply, and only that would make the shim forget the pod of the failed task."""
    is_stale = before.core.pods[pod].entry is Holding.STALE
    return (
        handles(before, Asking.RELEASE, pod) and is_stale and pod in after.ever_failed and after.cache.pods[pod].assumed
    )


def assuming_recovered_pod_fails(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return before.queues.replies.peek().pod == pod and after.core.pods[pod].unlisted


def deletion_is_lost(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    is_reported = any(event.pod == pod and event.phase is None for event in after.queues.pod_events)
    return shared.is_replaced(before, after, pod) and not is_reported


def failures(world: QueuedWorld, pod: Pod) -> int:
    return sum(known.event is TaskEvent.FAIL and known.pod == pod for known in world.queues.dispatcher)


def gives_up(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return failures(after, pod) > failures(before, pod) and before.cluster.pods[pod].home is None


def declare(spec: Spec) -> None:
    forgetting: list[shared.Function] = [steps.callback, steps.callback_forget, steps.bind_forget]
    shared.declare(
        spec,
        {
            "2": (shared.orphans_assumed_pod, [steps.node_event]),
            "4": (shared.task_inherits_assumed_node, [steps.pod_event]),
            "5": (rollback_is_lost, [steps.core_alloc_event]),
            "YUNIKORN-2884": (gives_up, [steps.bind_start, steps.bind_call]),
            "1": (shared.keeps_assignment, forgetting),
            "9": (revives_finished_pod, [steps.node_registered]),
            "3": (shared.erases_node, [steps.node_event, *forgetting]),
            "7": (overtakes_removal, [steps.core_alloc_event]),
            "6": (shared.node_returns_empty, [steps.core_node_event]),
            "8": (recovery_is_rejected, [steps.core_alloc_event]),
            "10": (shared.resets_terminated_task, [steps.bind_reset]),
            "11": (shared.marks_terminated_task, [steps.callback_decide]),
            "12": (shared.marks_on_another_node, [steps.callback_decide]),
            "13": (shared.drops_live_task, [steps.callback]),
            "19": (deletion_is_lost, [api_server.replace_pod]),
            "21": (shared.stays_new, [steps.core_alloc_event]),
            "23": (release_finds_nothing, [steps.core_alloc_event]),
            "25": (assuming_recovered_pod_fails, [steps.callback_fails_to_assume]),
            "YUNIKORN-3316": (gives_up, [steps.callback_fails_to_assume]),
        },
    )
