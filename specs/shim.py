"""The shim with its queues: informers, dispatcher, core, callback and bind goroutine take separate steps."""

from pathlib import Path

from checker import Spec
from model import changes, shim_steps
from model.kubernetes import POD, Pod
from model.queued import QueuedWorld
from model.shim import application
from model.shim.task_state import TASK
from specs import pictures, scheduling, shim_signatures

PAST_FIXES = [changes.YUNIKORN_2910, changes.YUNIKORN_2629, *scheduling.PAST_FIXES]

spec = Spec(
    "shim",
    QueuedWorld,
    summary="The same handlers as in `tasks`, with the queues between the informers, the dispatcher and the core.",
    # The environment waits while an informer has `events` undelivered. No queue may need more than `queue` places.
    sizes={"pods": 1, "nodes": 2, "touches": 1, "faults": 1, "removals": 1, "events": 3, "queue": 7},
    changes=[*scheduling.REPAIRS, *PAST_FIXES, *scheduling.WHAT_IFS],
    revisions=scheduling.revisions(PAST_FIXES),
    lifecycles=[TASK, POD],
    assumptions=[
        "each queue keeps its order, and an informer skips no version of an object",
        "the core announces an allocation in less than the 30 s after which it completes an idle application",
        *scheduling.ASSUMPTIONS,
    ],
    matrix=[],
    go_templates=Path(__file__).parent / "scheduling_go",
)
scheduling.declare(spec)

spec.action(go="Context.AddPod, UpdatePod, DeletePod")(shim_steps.pod_event)
spec.action(go="Context.addNode, deleteNode")(shim_steps.node_event)
spec.action(go="Context.updateNodeInternal")(shim_steps.node_registered)
spec.action(go="Application.scheduleTasks")(application.init_task)
spec.action(go="Context.TaskEventHandler")(shim_steps.dispatch)
spec.action(go="ClusterContext.handleRMUpdateAllocationEvent")(shim_steps.core_alloc_event)
spec.action(go="ClusterContext.processNodes")(shim_steps.core_node_event)
spec.action(go="Application.tryNode")(shim_steps.core_allocate)
spec.action(go="ClusterContext.notifyRMNewAllocation")(shim_steps.core_notify)
spec.action(go="AsyncRMCallback.UpdateAllocation, UpdateNode, UpdateApplication")(shim_steps.callback)
spec.action(go="Context.AssumePod", only_without=changes.YUNIKORN_2910)(shim_steps.callback_assume)
spec.environment(go="Context.AssumePod", only_with=changes.ASSUME_ERRORS)(shim_steps.callback_fails_to_assume)
spec.action(go="AsyncRMCallback.UpdateAllocation")(shim_steps.callback_decide)
spec.action(go="Context.ForgetPod")(shim_steps.callback_forget)
spec.action(go="Task.postTaskAllocated, Context.bindPodVolumes")(shim_steps.bind_start)
spec.action(go="KubeClient.Bind")(shim_steps.bind_call)
spec.action(go="Task.rescheduleOnBindFailure", only_with=changes.YUNIKORN_2884)(shim_steps.bind_reset)
spec.action(go="Context.ForgetPod", only_with=changes.YUNIKORN_2884)(shim_steps.bind_forget)
spec.action(go="Task.rollbackAllocation", only_with=changes.YUNIKORN_2884)(shim_steps.bind_rollback)
pictures.name_goroutines(spec)


@spec.at_rest("no-deadlock")
def no_deadlock(world: QueuedWorld, pod: Pod) -> bool:
    """While a queue is not empty or a goroutine is part-way, some internal action is enabled."""
    queues = world.queues
    if queues.pod_events or queues.node_events or queues.dispatcher or queues.replies:
        return False
    if queues.core_allocations or queues.core_nodes or world.registration.node or world.unsent.pod:
        return False
    return not world.is_binding(pod)


shim_signatures.declare(spec)
