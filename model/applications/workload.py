"""What is fixed for a run: each pod's specification, the nodes' size and the queue's configuration."""

from enum import Enum
from typing import Annotated

from checker import Range, Record
from model.core.objects import App
from model.kubernetes import Node, Pod


class Role(Enum):
    PLAIN = "plain"
    MEMBER = "member"  # a real pod that names the task group
    PLACEHOLDER = "placeholder"
    FOREIGN = "foreign"  # of another scheduler


class Style(Enum):
    SOFT = "Soft"
    HARD = "Hard"


class PodSpec(Record):
    app: App | None  # None for a foreign pod
    role: Role
    rank: Annotated[int, Range(0, "pods")]  # by creation time, the oldest first
    is_large: bool
    avoids: Node | None
    is_old: bool  # older than the gang's timeout


class Workload(Record):
    pods: dict[Pod, PodSpec]
    gangs: set[App]  # those whose pods declare the task group
    style: Style
    room: Annotated[int, Range(0, "room")]  # of each node, in pods
    has_queue: bool = True
    quota: Annotated[int, Range(0, "room")]  # the queue's maximum; 0 is none

    def app_of(self, pod: Pod) -> App:
        app = self.pods[pod].app
        assert app is not None
        return app

    def pods_of(self, app: App) -> set[Pod]:
        return {pod for pod in Pod if self.pods[pod].app is app}

    def pod_of_rank(self, rank: int) -> Pod:
        return next(pod for pod in Pod if self.pods[pod].rank == rank)

    def is_placeholder(self, pod: Pod) -> bool:
        return self.pods[pod].role is Role.PLACEHOLDER

    def is_real(self, pod: Pod) -> bool:
        return self.pods[pod].role in (Role.PLAIN, Role.MEMBER)

    def is_foreign(self, pod: Pod) -> bool:
        return self.pods[pod].role is Role.FOREIGN

    def size_of(self, pod: Pod) -> int:
        return 2 if self.pods[pod].is_large else 1
