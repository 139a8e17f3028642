"""pkg/events/event_system.go in apache/yunikorn-core at 02fe96e3. No fix commit is known.

With BEFORE_3336 it is the same file at be3bb487 (master) and 55f14ec5 (v1.9.0).
"""

from enum import Enum, auto

from checker import Change
from checker.go import Atomic, Channel, RWMutex, Service, Variable, choose, go, in_go

YUNIKORN_3363 = Change("YUNIKORN-3363", "ids are unique, Stop removes the callback and starting adds it again")
BEFORE_3336 = Change(
    "before-YUNIKORN-3336", "as in v1.9.0: starting adds the callback and Stop removes it, but a stop is never undone"
)
SHUTDOWN_FLAG = Change("shutdown-flag", "a reload does not restart a system that has been shut down")
LATE_RELOAD = Change("late-reload", "what if: the configuration changes only after the shutdown")


class Owner(Enum):
    NOBODY = auto()
    THIS_SYSTEM = auto()
    OTHER_SYSTEM = auto()


event_system = Service("event system")
ec = RWMutex("ec")
tracking = Variable("trackingEnabled", True)
stopped = Atomic("stopped", True)
shutdown = Variable("shutdown", False)
# The fields stop and channel.
channels: Variable[None] = Variable("channels")
stop_handler: Channel[None] = Channel("stop")
# Each publisher has a channel that is closed without waiting. Publishers are all alike, so one buffer does.
stop_publisher: Channel[None] = Channel("publisher.stop", capacity=3)
# configMapLock guards these two, and nothing is locked under it.
config = Atomic("config", True)
callback = Atomic("callbacks[id]", Owner.NOBODY)
# Not in the Go code: it tells the properties which kind of run this is.
was_shut_down = Atomic("was shut down", False)


@in_go("EventSystemImpl.StartServiceWithPublisher")
def start(*, is_restart: bool) -> None:
    with ec:
        if SHUTDOWN_FLAG and is_restart and shutdown.read():
            return
        if BEFORE_3336:
            start_on_the_channels_of_init()
            return
        if not stopped.compare_and_swap(True, False):
            return
        if YUNIKORN_3363:
            callback.store(Owner.THIS_SYSTEM)
        tracking.write(config.load())
        channels.write()
        go(handler, service=event_system, at_most=1)
        go(publisher, service=event_system)


def start_on_the_channels_of_init() -> None:
    """It neither tests nor clears `stopped`, and after a stop it does not make the channels again."""
    callback.store(Owner.THIS_SYSTEM)
    tracking.write(config.load())
    go(handler, service=event_system)
    if not stopped.load():  # Otherwise the publisher finds its channel closed, and ends at once.
        go(publisher, service=event_system)


@in_go("EventSystemImpl.Stop")
def stop(*, is_restart: bool) -> None:
    with ec:
        if SHUTDOWN_FLAG and not is_restart:
            shutdown.write(True)
        if YUNIKORN_3363 or BEFORE_3336:
            callback.store(Owner.NOBODY)
        if not stopped.compare_and_swap(False, True):
            return
        stop_handler.send()
        channels.write()
        with in_go("eventPublisher.stop"):
            stop_publisher.send()


@in_go("EventSystemImpl.StartServiceWithPublisher")
def handler() -> None:
    channels.read()
    stop_handler.recv(idle=True)


@in_go("eventPublisher.start")
def publisher() -> None:
    stop_publisher.recv(idle=True)


@in_go("EventSystemImpl.isRestartNeeded")
def is_restart_needed() -> bool:
    with ec.reading():
        return config.load() != tracking.read()


@in_go("EventSystemImpl.reloadConfig")
def reload() -> None:
    with ec:
        pass  # the capacities
    if is_restart_needed():
        if not BEFORE_3336:
            with ec:
                tracking.write(config.load())
        stop(is_restart=True)
        start(is_restart=True)


@in_go("configs.SetConfigMap")
def updater() -> None:
    for _ in range(choose(1, 2, what="number of updates")):
        config.update(lambda enabled: not enabled)
        if callback.load() is Owner.THIS_SYSTEM:
            go(reload)


@in_go("events.Init")
def init_other_system() -> None:
    """Its id is made from the Unix second, so it can be this system's id."""
    is_same_second = choose(False, True, what="in the same second")
    if is_same_second and not YUNIKORN_3363:
        callback.store(Owner.OTHER_SYSTEM)


def main() -> None:
    with in_go("events.Init"):
        if BEFORE_3336:
            stopped.store(False)
        else:
            callback.store(Owner.THIS_SYSTEM)
    start(is_restart=False)
    init_other_system()
    if not LATE_RELOAD:
        go(updater)
    if choose(False, True, what="shut down"):
        stop(is_restart=False)
        event_system.stopped()
        was_shut_down.store(True)
        if LATE_RELOAD:
            go(updater)
