"""pkg/cache/application.go and context.go in apache/yunikorn-k8shim, at v1.9.0 and at 23b6b47f.

The only pod of a Submitted application has ended, so its release waits until the core accepts the application.
"""

from checker import Change
from checker.go import RWMutex, Variable, in_go

LOCK_CONTEXT_FIRST = Change("lock-context-first", "proposed: the context is locked before an application is accepted")
LOCK_IN_FLUSH = Change("lock-in-flush", "what if: flushReleaseableTasks locked the context to remove the application")
REMOVE_AFTER_UNLOCK = Change("remove-after-unlock", "what if: the application were removed after its lock is dropped")

context, app = RWMutex("context"), RWMutex("app")
# Whether the context's map has the application.
applications = Variable("applications", True)
# Whether the application's map has a task for the second pod.
task_map = Variable("taskMap", False)


@in_go("Context.removeApplication")
def remove_application() -> None:
    if applications.read():
        applications.write(False)


@in_go("Context.RemoveApplication")
def lock_and_remove_application() -> None:
    with context:
        remove_application()


@in_go("Application.handle")
def accept() -> None:
    with app, in_go("Application.flushReleaseableTasks"):
        are_all_tasks_terminated = not task_map.read()
        if are_all_tasks_terminated and not REMOVE_AFTER_UNLOCK:
            if LOCK_IN_FLUSH:
                lock_and_remove_application()
            else:
                remove_application()
    if are_all_tasks_terminated and REMOVE_AFTER_UNLOCK:
        lock_and_remove_application()


@in_go("Context.ApplicationEventHandler")
def dispatcher() -> None:
    """The event AcceptApplication."""
    with in_go("Context.GetApplication"), context.reading():
        applications.read()
    with in_go("Application.canHandle"), app.reading():
        pass
    if LOCK_CONTEXT_FIRST:
        with context:
            accept()
    else:
        accept()


@in_go("Context.GetAllApplications")
def scheduler() -> None:
    """KubernetesShim.schedule, on every turn."""
    with context.reading():
        applications.read()


@in_go("Context.addApplication")
def add_application() -> None:
    """A new application under the same id, which has a new lock. Nobody else can reach it before the pod's task."""
    applications.write(True)
    task_map.write(True)


@in_go("Context.addTask")
def add_task() -> None:
    if applications.read():
        with in_go("Application.addTask"), app:
            task_map.write(True)


@in_go("Context.UpdatePod")
def informer() -> None:
    """A second pod of the application appears."""
    with context:
        if not applications.read():
            add_application()
            return
        with in_go("Application.GetTask"), app.reading():
            task_map.read()
        add_task()
