"""The shim with its queues: informers, dispatcher, core, callback and bind goroutine take separate steps."""

from pathlib import Path

from checker import Spec
from checker.process import is_at
from model import changes
from model.core import queued as core
from model.delivery.queued import QueuedWorld
from model.kubernetes import POD, Pod
from model.released.queued import first_layout
from model.shim import application, binder, callback, dispatcher, informers
from model.shim.task_state import TASK
from specs import pictures, scheduling, shim_bind_lemmas, shim_lemmas, shim_signatures, sizes

PAST_FIXES = [changes.YUNIKORN_2910, changes.YUNIKORN_2629, *scheduling.PAST_FIXES]

spec = Spec(
    "shim",
    QueuedWorld,
    summary="The same handlers as in `tasks`, with the queues between the informers, the dispatcher and the core.",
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
spec.explain_sizes(**sizes.SHIM)
scheduling.declare(spec)

spec.process()(informers.pod_informer)
spec.process()(informers.node_informer)
spec.action(go="Application.scheduleTasks")(application.init_task)
spec.action(go="Context.TaskEventHandler")(dispatcher.dispatch)
spec.action(go="ClusterContext.handleRMUpdateAllocationEvent")(core.core_alloc_event)
spec.action(go="ClusterContext.processNodes")(core.core_node_event)
spec.process()(core.schedule)
spec.process()(callback.rm_callback)
spec.environment(go="Context.AssumePod", only_with=changes.ASSUME_ERRORS)(callback.callback_fails_to_assume)
spec.action(go="Context.ForgetPod")(callback.callback_forget)
spec.process(on_demand=True, each=["pod"], at_most=binder.MOST_AT_ONCE)(binder.post_task_allocated)
spec.earlier_layout(first_layout, without=["goroutines", "locks"])
pictures.name_goroutines(spec)


@spec.at_rest("no-deadlock")
def no_deadlock(world: QueuedWorld, pod: Pod) -> bool:
    """While a queue is not empty or a goroutine is part-way, some internal action is enabled."""
    queues = world.queues
    if queues.pod_events or queues.node_events or queues.dispatcher or queues.replies:
        return False
    if queues.core_allocations or queues.core_nodes or world.is_binding(pod):
        return False
    return is_at(world, informers.node_informer, informers.NODE_EVENT) and is_at(
        world, core.schedule, core.CORE_ALLOCATE
    )


shim_signatures.declare(spec)
shim_lemmas.declare(spec)
shim_bind_lemmas.declare(spec)
