"""A Kubernetes controller with a work queue: it keeps one pod running for each job.

An informer tells it of pods, late. Its workers take keys from a work queue like client-go's, read the
informer's cache, and create the pod if it is missing. So a worker can miss the pod that it has just created.
Kubernetes' own controllers guard against that with expectations, which `fixed` adds.

    check --spec examples/controller.py
    check --spec examples/controller.py --revision fixed
    check --spec examples/controller.py --revision fixed --with forget-dirty
"""

from typing import Annotated, NamedTuple

from checker import Capacity, Change, Queue, Range, Record, Sort, Spec, note, require
from checker.process import Channel, Returning, Step, Steps

EXPECTATIONS = Change("expectations", "a job is left alone until the informer has seen the pod that was created")
FORGET_DIRTY = Change("forget-dirty", "what if: the queue dropped a key that is added while a worker has it")


class Job(Sort, size="jobs"):
    """Its key in the work queue."""


class Worker(Sort, size="workers"): ...


Count = Annotated[int, Range(0, 7)]


# The API server.


class PodAdded(NamedTuple):
    job: Job


class PodDeleted(NamedTuple):
    job: Job


class Resync(NamedTuple):
    job: Job


class Watch(Channel[PodAdded | PodDeleted | Resync], capacity="events"): ...


class ApiServer(Record):
    jobs: set[Job]
    pods: dict[Job, Count]
    watch: Watch
    disturbances: Annotated[int, Range(0, "disturbances", blocks=True)]

    def create_pod(self, job: Job) -> None:
        self.pods[job] += 1
        self.watch.send_now(PodAdded(job))


def create_job(api: ApiServer, job: Job) -> None:
    """{job} is created."""
    require(job not in api.jobs)
    api.jobs.add(job)
    api.watch.send_now(Resync(job))


def touch_job(api: ApiServer, job: Job) -> None:
    """Something unrelated changes in {job}."""
    require(job in api.jobs)
    api.disturbances += 1
    api.watch.send_now(Resync(job))


def evict_pod(api: ApiServer, job: Job) -> None:
    """A pod of {job} is evicted."""
    require(api.pods[job] > 0)
    api.disturbances += 1
    api.pods[job] -= 1
    api.watch.send_now(PodDeleted(job))


# The work queue. Each method holds the queue's lock, so each is atomic.


class WorkQueue(Record):
    waiting: Annotated[Queue[Job], Capacity("jobs")]
    dirty: set[Job]
    processing: set[Job]

    def add(self, job: Job) -> None:
        if job in self.dirty or (FORGET_DIRTY and job in self.processing):
            return
        self.dirty.add(job)
        if job not in self.processing:
            self.waiting.push(job)

    def get(self) -> Returning[Job]:
        yield Step("get", "{worker} takes a key from the queue.")
        require(self.waiting)
        job = self.waiting.pop()
        self.processing.add(job)
        self.dirty.remove(job)
        return job

    def done(self, job: Job) -> None:
        self.processing.remove(job)
        if job in self.dirty:
            self.waiting.push(job)


# The controller.


class Controller(Record):
    queue: WorkQueue
    cached_pods: dict[Job, Count]
    expected: set[Job]


def informer(api: ApiServer, controller: Controller) -> Steps:
    while True:
        event, _ = yield Step("inform", "The informer delivers an event."), api.watch.recv()
        match event:
            case PodAdded(job):
                note(f"a pod of {job} was added")
                controller.cached_pods[job] += 1
                controller.expected.discard(job)
            case PodDeleted(job):
                note(f"a pod of {job} was deleted")
                controller.cached_pods[job] -= 1
        controller.queue.add(event.job)


def work(api: ApiServer, controller: Controller, worker: Worker) -> Steps:
    while True:
        job = yield from controller.queue.get()
        try:
            yield from reconcile(api, controller, job)
        finally:
            yield Step("done", "{worker} is done with its key.")
            controller.queue.done(job)


def reconcile(api: ApiServer, controller: Controller, job: Job) -> Steps:
    yield Step("look", "{worker} looks for the job's pod in the cache.")
    if controller.cached_pods[job] > 0 or job in controller.expected:
        return
    note(f"{job} has none")
    if EXPECTATIONS:
        controller.expected.add(job)
    yield Step("create", "{worker} creates a pod.")
    api.create_pod(job)


# What is checked.


class Cluster(Record):
    api: ApiServer
    controller: Controller


spec = Spec(
    "controller",
    Cluster,
    summary="A controller with an informer and a work queue keeps one pod for each job.",
    sizes={"jobs": 2, "workers": 2, "events": 2, "disturbances": 2},
    changes=[EXPECTATIONS, FORGET_DIRTY],
    revisions={"naive": [], "fixed": [EXPECTATIONS]},
)
for action in (create_job, touch_job, evict_pod):
    spec.environment()(action)
spec.process()(informer)
spec.process()(work)


@spec.always("one-pod-a-job")
def one_pod(api: ApiServer, job: Job) -> bool:
    """No job has two pods."""
    return api.pods[job] <= 1


def is_wanted(api: ApiServer, job: Job) -> bool:
    return job in api.jobs


@spec.eventually("pod-runs", when=is_wanted, for_good=True)
def pod_runs(api: ApiServer, job: Job) -> bool:
    """Once the disturbances end, each job has a pod for good."""
    return api.pods[job] >= 1
