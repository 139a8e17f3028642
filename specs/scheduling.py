"""What the specs above the cache have in common: the revisions, the start and the environment."""

from checker import Change, Spec
from model import changes
from model.core import ledger
from model.core.ledger import CoreNode
from model.kubernetes import Node, api_server
from model.shim import application
from model.world import World
from specs import pictures, scheduling_properties

MASTER = [changes.YUNIKORN_3374, changes.YUNIKORN_2884, changes.YUNIKORN_3316]
REPAIRS = [
    *MASTER,
    changes.YUNIKORN_3355,
    changes.BIND_CLEARS_ASSUMED,
    changes.ROLLBACK_REVIVES_STALE,
    changes.ROLLBACK_LISTS_RECOVERED,
    changes.RESTORE_ON_RETURN,
    changes.RECOVER_FROM_CACHE,
    changes.RESET_ONLY_ALLOCATED,
    changes.MARK_ONLY_SCHEDULING,
    changes.MARK_CHECKS_NODE,
    changes.RECREATE_MISSING_TASK,
    changes.KEEP_LIVE_APPLICATION,
    changes.DELETE_REPLACED_POD,
    changes.COMPLETE_UNUSED_APPLICATION,
]
PAST_FIXES = [changes.YUNIKORN_2467, changes.YUNIKORN_2465, changes.YUNIKORN_2406, changes.YUNIKORN_45]
WHAT_IFS = [
    changes.LOST_REPLY,
    changes.ASSUME_ERRORS,
    changes.APP_COMPLETION,
    changes.RELIST,
    changes.NO_BOUND_PODS,
    changes.REPORT_ON_ADOPTION,
]
ASSUMPTIONS = [
    "there is one application, and it stays running (the change app-completion drops this)",
    "pods have no volumes, gates or gangs, are not resized or preempted, and fit on every node",
    "a bind that is reported as failed was not applied (the change lost-reply drops this)",
    "an informer reports each deletion (the change relist drops this)",
    "there is no clock: a step that the timers allow only after a stall has a note that says so",
    "the core sends no reply to a rollback, and revives an ask whose node has gone only with rollback-revives-stale",
    "for progress, no internal action stays enabled for ever without being taken",
]


def revisions(past_fixes: list[Change]) -> dict[str, list[Change]]:
    return {"v1.9.0": past_fixes, "master": [*past_fixes, *MASTER], "fixed": [*past_fixes, *REPAIRS]}


def all_nodes_ready(world: World) -> None:
    for node in Node:
        world.cluster.nodes.add(node)
        world.cache.nodes.add(node)
        world.core.nodes[node] = CoreNode.SCHEDULABLE


def declare(spec: Spec) -> None:
    spec.initial(all_nodes_ready)
    spec.picture(pictures.scheduler)

    spec.environment(go="Context.AddPod")(api_server.create_pod)
    spec.environment(go="Context.AddPod")(api_server.create_bound_pod)
    spec.environment(go="Context.UpdatePod")(api_server.touch_pod)
    spec.environment(go="Context.UpdatePod")(api_server.start_pod)
    spec.environment(go="Context.UpdatePod")(api_server.finish_pod)
    spec.environment(go="Context.DeletePod")(api_server.delete_pod)
    spec.environment(go="Context.UpdatePod", only_with=changes.RELIST)(api_server.replace_pod)
    spec.environment(go="Context.deleteNode")(api_server.delete_node)
    spec.environment(go="Context.addNode")(api_server.add_node)

    spec.environment(go="Application.timeoutStateTimer", only_with=changes.APP_COMPLETION)(ledger.complete_application)
    spec.action(go="Application.Schedule", only_with=changes.APP_COMPLETION)(application.submit_application)
    spec.action(go="Application.Schedule", only_with=changes.APP_COMPLETION)(application.renew_application)
    spec.action(go="Application.removeCompletedTasks")(application.sweep)
    spec.action(go="Application.Schedule", only_with=changes.RECREATE_MISSING_TASK)(application.recreate_task)

    scheduling_properties.declare(spec)
