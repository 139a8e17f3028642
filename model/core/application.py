"""The asks and allocations of pkg/scheduler/objects/application.go."""

from checker import note
from checker.process import Returning, Steps
from model.core import fixes, queue, reservation, users
from model.core.locking import lock
from model.core.objects import App, Application, AppState, Ask, Core
from model.kubernetes import Node


def run(application: Application) -> None:
    """The event RunApplication."""
    if application.state is not AppState.COMPLETED:
        application.state = AppState.RUNNING


def complete(application: Application) -> None:
    """The event CompleteApplication, which starts the timer."""
    if application.state is AppState.RUNNING:
        application.state = AppState.COMPLETING


def is_idle(application: Application) -> bool:
    """Application.hasZeroAllocations."""
    return application.pending == 0 and application.allocated == 0


def add_allocation_ask(core: Core, app: App, ask: Ask) -> Steps:
    """Application.AddAllocationAsk."""
    application = core.apps[app]
    yield from lock(application)
    run(application)
    application.requests.add(ask)
    application.pending += 1
    queue.add_pending(core, application.queue, 1)
    application.lock.unlock()


def remove_allocation_ask(core: Core, app: App, ask: Ask | None) -> Steps:
    """Application.RemoveAllocationAsk. Without an ask, it removes all."""
    application = core.apps[app]
    yield from lock(application)
    if application.requests:
        remove_asks(core, app, ask)
    application.lock.unlock()


def remove_asks(core: Core, app: App, only: Ask | None) -> None:
    """Application.removeAsksInternal."""
    application = core.apps[app]
    for ask in Ask:
        if core.RESERVES and (only is None or ask is only):
            reservation.cancel_own(core, app, ask)
    if only is None:
        delta = application.pending
        application.requests.clear()
        application.recovered.clear()
    else:
        delta = 1 if only in application.requests and not core.asks[only].allocated else 0
        application.requests.discard(only)
        application.recovered.discard(only)
    application.pending -= delta
    queue.add_pending(core, application.queue, -delta)
    if is_idle(application):
        complete(application)


def allocate_ask(core: Core, app: App, ask: Ask) -> bool:
    """Application.allocateAsk."""
    if core.asks[ask].allocated:
        return False
    core.asks[ask].allocated = True
    core.apps[app].pending -= 1
    queue.add_pending(core, core.apps[app].queue, -1)
    return True


def deallocate_ask(core: Core, app: App, ask: Ask) -> Steps:
    """Application.DeallocateAsk."""
    application = core.apps[app]
    yield from lock(application)
    if ask in application.requests and core.asks[ask].allocated:
        note(f"{ask} is pending again")
        if fixes.DEALLOCATE_RESUMES:
            run(application)
        core.asks[ask].allocated = False
        application.pending += 1
        queue.add_pending(core, application.queue, 1)
    application.lock.unlock()


def add_allocation_internal(core: Core, app: App, ask: Ask) -> None:
    """Application.addAllocationInternal."""
    application = core.apps[app]
    run(application)
    users.increase(core, app)
    application.allocated += 1
    application.allocations.add(ask)


def remove_allocation(core: Core, app: App, ask: Ask, only_on: Node | None = None) -> Returning[bool]:
    """Application.RemoveAllocation. Only commit-undoes-pick gives a node."""
    application = core.apps[app]
    yield from lock(application)
    try:
        if ask not in application.allocations or (only_on is not None and core.asks[ask].node is not only_on):
            note(f"{app} has no allocation {ask}")
            return False
        application.allocated -= 1
        yield from users.decrease(core, app, 1, is_idle(application))
        if is_idle(application):
            complete(application)
        application.allocations.discard(ask)
        return True
    finally:
        application.lock.unlock()


def remove_all_allocations(core: Core, app: App) -> Returning[set[Ask]]:
    """Application.RemoveAllAllocations."""
    application = core.apps[app]
    yield from lock(application)
    if application.pending == 0:
        yield from users.decrease(core, app, application.allocated, True)
    allocations = application.allocations.copy()
    application.allocated = 0
    application.allocations.clear()
    if application.pending == 0 and application.state is AppState.COMPLETING:
        application.state = AppState.COMPLETED  # its callback finds it unlisted
    elif application.pending == 0:
        complete(application)
    application.lock.unlock()
    return allocations
