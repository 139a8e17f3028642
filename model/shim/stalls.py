"""The models have no clock. These notes mark a step that the real timers allow only if a goroutine stalls."""

from checker import note
from model import changes
from model.kubernetes import Pod
from model.shim.task import Shim
from model.shim.task_state import TERMINATED

# retryBackoff in task.go tries at 0, 1, 3, 7 and 15 s. It then reaches its cap, sleeps once more and gives up.
BIND_RETRY_SECONDS = 31
LAST_BIND_SLEEP_SECONDS = 16
# AsyncRMCallback.UpdateAllocation tries 30 times, a second apart.
ASSUME_RETRY_SECONDS = 29
# completingTimeout in the core.
COMPLETING_SECONDS = 30


def outlasts_sweep(world: Shim, pod: Pod, seconds: int) -> None:
    """For retries that have just run out, and during which the task did not change."""
    if changes.YUNIKORN_2465 and world.tasks[pod].state in TERMINATED:
        note(f"needs a stall of {seconds} s: the scheduling loop would sweep the task of {pod} during the retries")


def outruns_informer(world: Shim, pod: Pod) -> None:
    """For a bind that has given up, although one of its tries was applied."""
    if changes.LOST_REPLY and world.tasks[pod].pod_node is None and world.has_unreported_bind(pod):
        note(f"needs a stall of {LAST_BIND_SLEEP_SECONDS} s: the informer has yet to report the bind")
