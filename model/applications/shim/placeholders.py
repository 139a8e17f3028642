"""pkg/cache/placeholder_manager.go: the goroutines that create and delete placeholders, under the manager's lock."""

from checker import note, size
from model.applications.shim.objects import Context
from model.core.objects import App
from model.kubernetes import Pod
from model.shim.application_state import ShimEvent


def is_idle(world: Context) -> bool:
    manager = world.manager
    return not manager.to_count and manager.creating is None and not any(manager.to_clean[app] > 0 for app in App)


def count(world: Context, app: App) -> None:
    """PlaceholderManager.createAppPlaceholders counts the tasks once, so a lost placeholder is never made again."""
    manager = world.manager
    manager.to_count.discard(app)
    manager.missing = max(0, size("members") - len(world.placeholder_tasks(app)))
    manager.creating = app if manager.missing > 0 else None


def create(world: Context, pod: Pod) -> None:
    """PlaceholderManager.createAppPlaceholders, for one pod."""
    note(f"the placeholder {pod} is created")
    world.create_pod(pod)
    world.manager.missing -= 1
    if world.manager.missing == 0:
        world.manager.creating = None


def give_up(world: Context, app: App) -> None:
    """Application.onReserving, after a create that failed."""
    note("the create fails, so the application runs without a gang")
    world.manager.creating, world.manager.missing = None, 0
    clean_up(world, app)
    world.dispatch_to(app, ShimEvent.RUN)


def clean_up(world: Context, app: App) -> None:
    """PlaceholderManager.cleanUp. It misses a placeholder that the informer has yet to report."""
    known = world.placeholder_tasks(app)
    for pod in Pod:
        if pod in known:
            world.delete_pod(pod)
