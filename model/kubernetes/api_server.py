"""What users, kubelets and the shim's Bind do to the cluster. Each write sends an informer event."""

from enum import Enum

from checker import Record, note, require
from model import changes
from model.budgets import Budgeted
from model.kubernetes import POD, Life, Node, Phase, Pod, Write
from model.kubernetes.events import NodeAdded, NodeDeleted, NodeEvent, PodChanged, PodDeleted, PodEvent

LIVE = (Life.PENDING, Life.BOUND, Life.RUNNING)
_PHASES = {
    Life.PENDING: Phase.PENDING,
    Life.BOUND: Phase.PENDING,
    Life.RUNNING: Phase.RUNNING,
    Life.TERMINATED: Phase.TERMINATED,
}


class ClusterPod(Record):
    life: Life = POD.initial
    home: Node | None  # where it was bound; kept after it is deleted


class Cluster(Record):
    """The API server's truth."""

    nodes: set[Node]
    pods: dict[Pod, ClusterPod]


class Kubernetes(Budgeted):
    """The cluster, and the informers that watch it. A spec says how they deliver."""

    cluster: Cluster

    def inform_pod(self, event: PodEvent, by_shim: bool) -> None:
        raise NotImplementedError

    def inform_node(self, event: NodeEvent) -> None:
        raise NotImplementedError


class Outcome(Enum):
    """What the network does to a call of Bind."""

    OK = "ok"
    FAULT = "fault"
    LOST_REPLY = "lost-reply"


def write(world: Kubernetes, pod: Pod, event: Write) -> None:
    held = world.cluster.pods[pod]
    require(POD.can(held.life, event))
    life = held.life = POD.after(held.life, event)
    if life is Life.DELETED:
        world.inform_pod(PodDeleted(pod), by_shim=False)
    else:
        world.inform_pod(PodChanged(pod, held.home, _PHASES[life]), by_shim=event is Write.BIND)


def create_pod(world: Kubernetes, pod: Pod) -> None:
    """{pod} is created, with no node."""
    write(world, pod, Write.CREATE)


def create_bound_pod(world: Kubernetes, pod: Pod, node: Node) -> None:
    """{pod} appears already bound to {node}, as after a scheduler restart."""
    require(not changes.NO_BOUND_PODS)
    world.cluster.pods[pod].home = node
    write(world, pod, Write.CREATE_BOUND)


def touch_pod(world: Kubernetes, pod: Pod) -> None:
    """Something unrelated changes in {pod}, and the informer reports it."""
    world.used.touches += 1
    write(world, pod, Write.TOUCH)


def start_pod(world: Kubernetes, pod: Pod) -> None:
    """{pod} starts running."""
    write(world, pod, Write.START)


def finish_pod(world: Kubernetes, pod: Pod) -> None:
    """{pod} terminates."""
    write(world, pod, Write.FINISH)


def delete_pod(world: Kubernetes, pod: Pod) -> None:
    """{pod} is deleted."""
    write(world, pod, Write.DELETE)


def replace_pod(world: Kubernetes, pod: Pod, successor: Pod) -> None:
    """While the watch is down, {pod} is deleted and {successor} takes its name. The informer reports one update."""
    old, new = world.cluster.pods[pod], world.cluster.pods[successor]
    require(POD.can(old.life, Write.DELETE) and POD.can(new.life, Write.CREATE))
    old.life, new.life = POD.after(old.life, Write.DELETE), POD.after(new.life, Write.CREATE)
    # The update is written as the events that Context.UpdatePod takes it for. It waits for room only once.
    if changes.DELETE_REPLACED_POD:
        world.inform_pod(PodDeleted(pod), by_shim=False)
    else:
        note(f"the handler looks only at the new UID, so nothing tells the shim that {pod} has gone")
    world.inform_pod(PodChanged(successor, None, Phase.PENDING), by_shim=bool(changes.DELETE_REPLACED_POD))


def delete_node(world: Kubernetes, node: Node) -> None:
    """{node} is deleted."""
    require(node in world.cluster.nodes)
    world.used.removals += 1
    world.cluster.nodes.discard(node)
    world.inform_node(NodeDeleted(node))


def add_node(world: Kubernetes, node: Node) -> None:
    """{node} comes back."""
    require(node not in world.cluster.nodes)
    world.cluster.nodes.add(node)
    world.inform_node(NodeAdded(node))


def bind(world: Kubernetes, pod: Pod, node: Node, outcome: Outcome) -> bool:
    """KubeClient.Bind. The API server does not ask whether the node exists. True if the shim sees success."""
    held = world.cluster.pods[pod]
    if held.home is not None or not POD.can(held.life, Write.BIND):
        require(outcome is Outcome.OK)
        note(f"Bind is refused, because {pod} is {'bound already' if held.home else 'gone'}")
        return False
    if outcome is not Outcome.OK:
        world.used.faults += 1
    if outcome is Outcome.FAULT:
        note("Bind meets a transient fault")
        return False
    held.home = node
    write(world, pod, Write.BIND)
    if outcome is Outcome.LOST_REPLY:
        require(changes.LOST_REPLY)
        note("Bind is applied, but its reply is lost")
    return outcome is Outcome.OK
