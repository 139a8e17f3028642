"""The steps of `shim` in which the known findings happen."""

from checker import Spec
from model.core import queued as core
from model.core.ledger import Holding
from model.delivery.queued import QueuedWorld
from model.kubernetes import Pod, api_server
from model.kubernetes.events import PodDeleted
from model.scheduler_interface import Echo, Existing, New, NodeAction, Release, Rollback
from model.shim import binder, callback, informers
from model.shim.events import SimpleTaskEvent
from model.shim.task_state import TaskEvent
from specs import scheduling_signatures as shared


def rollback_is_lost(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return before.queues.core_allocations.peek() == Rollback(pod) and after.core.pods[pod].entry is Holding.STALE


def overtakes_removal(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    """It is placed on a node that the shim has already removed and added again."""
    request, node = before.queues.core_allocations.peek(), after.core.pods[pod].node
    is_replaced = any(known.node == node and known.action is NodeAction.CREATE for known in after.queues.core_nodes)
    return (
        isinstance(request, Existing) and request.pod == pod and node in after.core.pods[pod].counted_on and is_replaced
    )


def recovery_is_rejected(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    request = before.queues.core_allocations.peek()
    return isinstance(request, Existing) and request.pod == pod and shared.is_unknown(before, request.node)


def revives_finished_pod(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return before.cache.pods[pod].cached is None and after.cache.pods[pod].cached is not None


def release_finds_nothing(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    """The core sends no reply, and only that would make the shim forget the pod of the failed task."""
    is_release = before.queues.core_allocations.peek() == Release(pod)
    is_stale = before.core.pods[pod].entry is Holding.STALE
    return is_release and is_stale and pod in after.ever_failed and after.cache.pods[pod].assumed


def assuming_recovered_pod_fails(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    reply = before.queues.replies.peek()
    return isinstance(reply, New | Echo) and reply.pod == pod and after.core.pods[pod].unlisted


def deletion_is_lost(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    is_reported = any(event == PodDeleted(pod) for event in after.queues.pod_events)
    return shared.is_replaced(before, after, pod) and not is_reported


def failures(world: QueuedWorld, pod: Pod) -> int:
    return sum(known == SimpleTaskEvent(TaskEvent.FAIL, pod) for known in world.queues.dispatcher)


def gives_up(before: QueuedWorld, after: QueuedWorld, pod: Pod) -> bool:
    return failures(after, pod) > failures(before, pod) and before.cluster.pods[pod].home is None


def declare(spec: Spec) -> None:
    forgetting: list[shared.On] = [callback.CALLBACK, callback.callback_forget, binder.BIND_FORGET]
    shared.declare(
        spec,
        {
            "2": (shared.orphans_assumed_pod, [informers.NODE_EVENT]),
            "4": (shared.task_inherits_assumed_node, [informers.POD_EVENT]),
            "5": (rollback_is_lost, [core.core_alloc_event]),
            "YUNIKORN-2884": (gives_up, [binder.BIND_START, binder.BIND_CALL]),
            "1": (shared.keeps_assignment, forgetting),
            "9": (revives_finished_pod, [informers.NODE_REGISTERED]),
            "3": (shared.erases_node, [informers.NODE_EVENT, *forgetting]),
            "7": (overtakes_removal, [core.core_alloc_event]),
            "6": (shared.node_returns_empty, [core.core_node_event]),
            "8": (recovery_is_rejected, [core.core_alloc_event]),
            "10": (shared.resets_terminated_task, [binder.BIND_RESET]),
            "11": (shared.marks_terminated_task, [callback.CALLBACK_DECIDE]),
            "12": (shared.marks_on_another_node, [callback.CALLBACK_DECIDE]),
            "13": (shared.drops_live_task, [callback.CALLBACK]),
            "19": (deletion_is_lost, [api_server.replace_pod]),
            "21": (shared.stays_new, [core.core_alloc_event]),
            "23": (release_finds_nothing, [core.core_alloc_event]),
            "25": (assuming_recovered_pod_fails, [callback.callback_fails_to_assume]),
            "YUNIKORN-3316": (gives_up, [callback.callback_fails_to_assume]),
        },
    )
