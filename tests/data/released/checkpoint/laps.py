from typing import Annotated

from checker import Range, Record, Sort, Spec, require, size


class Worker(Sort, size="workers"): ...


class World(Record):
    at: dict[Worker, Annotated[int, Range(0, "steps")]]
    holder: Worker | None
    laps: Annotated[int, Range(0, 3)]
    blink: bool


spec = Spec("laps", World, sizes={"workers": 3, "steps": 4})


@spec.action()
def advance(w: World, worker: Worker) -> None:
    require(w.at[worker] < size("steps"))
    w.at[worker] += 1


@spec.action()
def take(w: World, worker: Worker) -> None:
    require(w.at[worker] == size("steps") and w.laps < 3)
    w.holder, w.at[worker], w.laps, w.blink = worker, 0, w.laps + 1, not w.blink


@spec.always("early")
def early(w: World, worker: Worker) -> bool:
    return w.at[worker] < 3


@spec.step("late")
def late(before: World, after: World) -> bool:
    return after.laps < 3 or before.holder is after.holder


@spec.at_rest("ends")
def ends(w: World) -> bool:
    return w.laps == 3
