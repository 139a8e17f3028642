"""Producers that share a queue, and a row of stages behind it. `peers/pipeline.pml` is the same model for Spin."""

from typing import Annotated, NamedTuple

from checker import Capacity, Queue, Range, Record, Spec, require, size

Producer = Annotated[int, Range(0, "last_producer")]
Stage = Annotated[int, Range(0, "stages")]
Count = Annotated[int, Range(0, "items")]


class Item(NamedTuple):
    producer: Producer
    number: Count


class World(Record):
    sent: dict[Producer, Count]
    # Each stage reads the queue of its own number, and the consumer reads the last.
    queues: dict[Stage, Annotated[Queue[Item], Capacity("room")]]
    held: dict[Stage, Item | None]
    received: dict[Producer, Count]
    is_out_of_order: bool


spec = Spec("pipeline", World, sizes={"last_producer": 2, "items": 3, "stages": 2, "room": 2})


@spec.action()
def produce(world: World, producer: Producer) -> None:
    require(world.sent[producer] < size("items"))
    require(len(world.queues[0]) < size("room"))
    world.queues[0].push(Item(producer, world.sent[producer]))
    world.sent[producer] += 1


@spec.action()
def take(world: World, stage: Stage) -> None:
    require(stage < size("stages"))
    require(world.held[stage] is None)
    require(world.queues[stage])
    world.held[stage] = world.queues[stage].pop()


@spec.action()
def pass_on(world: World, stage: Stage) -> None:
    require(stage < size("stages"))
    item = world.held[stage]
    require(item is not None)
    assert item is not None
    require(len(world.queues[stage + 1]) < size("room"))
    world.queues[stage + 1].push(item)
    world.held[stage] = None


@spec.action()
def consume(world: World) -> None:
    require(world.queues[size("stages")])
    item = world.queues[size("stages")].pop()
    if item.number != world.received[item.producer]:
        world.is_out_of_order = True
    world.received[item.producer] += 1


@spec.at_rest("in-order")
def in_order(world: World, producer: Producer) -> bool:
    """Each producer's items all arrive, in the order in which they were sent."""
    return not world.is_out_of_order and world.received[producer] == size("items")
