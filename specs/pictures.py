"""How the report draws the nodes with their pods, and the goroutines."""

from checker import Box, Spec
from model.core import queued
from model.core.ledger import CoreNode
from model.kubernetes import Node
from model.shim import application, binder, callback, dispatcher, informers
from model.world import World
from specs.cache_view import cache_boxes


def scheduler(world: World) -> dict[str, list[Box]]:
    def entries_on(node: Node | None) -> dict[object, str]:
        return {pod: held.entry.value for pod, held in world.core.pods.items() if held.entry and held.node == node}

    core = [Box(node, entries_on(node), world.core.nodes[node] is not CoreNode.UNKNOWN) for node in Node]
    return {
        "The shim's cache": cache_boxes(world.cache, {pod: real.home for pod, real in world.cluster.pods.items()}),
        "The core": [*core, Box("no node", entries_on(None))],
    }


def name_goroutines(shim: Spec) -> None:
    shim.lane("pod informer", informers.pod_informer)
    shim.lane("node informer", informers.node_informer)
    shim.lane("shim scheduler", application.init_task, application.sweep, application.recreate_task)
    shim.lane("shim scheduler", application.submit_application, application.renew_application)
    shim.lane("dispatcher", dispatcher.dispatch)
    shim.lane("bind", binder.post_task_allocated)
    shim.lane("callback", callback.rm_callback, callback.callback_fails_to_assume, callback.callback_forget)
    shim.lane("core allocations", queued.core_alloc_event)
    shim.lane("core nodes", queued.core_node_event)
    shim.lane("core scheduler", queued.schedule)
