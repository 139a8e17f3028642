"""Random programs in the words of go_orders.py, and an interpreter of them that shares nothing with the checker.

It tries every schedule. A clock is the set of accesses that happen before; the rules are go.dev/ref/mem's.
"""

import random
from typing import NamedTuple

from go_orders import parsed


def _some(chance, choices, least, most):
    return [chance.choice(choices) for _ in range(chance.randint(least, most))]


def random_program(seed):
    """Accesses follow tests, and precede what others can observe, since otherwise nearly every program races."""
    chance = random.Random(seed)
    signals = "send0,send0,send1,offer,recv,send0 recv,send0 send1 recv,send1 close,store,swap,add done,spawn send0"
    others = "lock unlock,rlock runlock,load,store,swap,wait,recv,send0,add done"

    tests = ["full?", "empty?", "ready?", "one?", "closed?", "set?"]
    extra = chance.sample(others.split(","), 2)
    first = ["write", *_some(chance, extra, 0, 1), *_some(chance, signals.split(","), 1, 2)]
    last = [*_some(chance, tests, 1, 2), *_some(chance, extra, 0, 2), chance.choice(["read", "write"])]
    third = _some(chance, [*tests, *signals.split(","), *extra], 0, 3)
    return " | ".join(" ".join(words) for words in (first, third, last)), chance.choice([0, 1, 1, 2, 2])


# For each family: what the first goroutine does, what the last observes, and what else any of them may do.
_FAMILIES = [
    (
        "lock,rlock,lock unlock,rlock runlock,locked-panic,trylock? unlock",
        "busy?,trylock? unlock,tryrlock? runlock,busy? trylock?",
        "lock unlock,rlock runlock",
    ),
    (
        "signal,broadcast,lock signal unlock,lock sleep unlock,signal signal",
        "lock sleep unlock,lock send0 sleep unlock",
        "recv,lock unlock,signal",
    ),
    ("once,once-write,once-recv,once-panic", "first?,once,once set?,once-write", "send0,close,store"),
    (
        "cancel,cancel-child,cancel send0",
        "ended,child-ended,timed-ended,err?,child-err?,live?,timed-ended expired?,expired? err?",
        "cancel,cancel-child,recv",
    ),
    ("arm,arm ring,arm stop?,wind,wind halt", "ring,due?,stop?,rearm?,tick,tick tick", "arm,halt,due?"),
    ("plan,plan unplan?,plan plan", "unplan?,set?,unplan? set?", "load,send0,recv"),
    (
        "send0,send1 close,close,add,send0 recv",
        "some?,drain,send-panics?,close-panics?,done-panics?,done-panics? wait",
        "recv,offer,add,wait",
    ),
]


def wider_program(seed):
    """It has one family of steps in turn, and now and then a step from another."""
    chance = random.Random(seed)
    signals, tests, others = (words.split(",") for words in _FAMILIES[seed % len(_FAMILIES)])
    others += chance.choice(chance.choice(_FAMILIES)[::2]).split(",")[:1]

    first = ["write", *_some(chance, others, 0, 1), chance.choice(signals)]
    last = [*_some(chance, tests, 1, 2), *_some(chance, others, 0, 1), chance.choice(["read", "write"])]
    third = _some(chance, [*tests, *signals, *others], 0, 1)
    return " | ".join(" ".join(words) for words in (first, third, last)), chance.choice([0, 1, 1, 2])


class _Thread(NamedTuple):
    # The rest of the word that it is in, then the number of the next word.
    parts: tuple
    at: int
    clock: frozenset
    ending: str = ""


class Findings(NamedTuple):
    has_race: bool
    endings: set


_NONE, _PANIC = frozenset(), object()
_CALLBACK = ("read", "store")
_PARTS = {
    "lock": ("announce", "acquire"),
    "locked-panic": ("announce", "acquire", "unlock"),
    "sleep": ("unlock", "asleep", "announce", "acquire"),
    "cancel": ("cancel", "spread"),
}
# What a Once runs.
_FUNCTIONS = {"once": (), "first?": (), "once-panic": (), "once-write": ("write",), "once-recv": ("recv", "store")}


def interpret(text, capacity):
    programs = parsed(text)
    start = {"threads": tuple(_Thread((), 0, _NONE) for _ in programs), "accesses": _NONE, "closed": None}
    start |= {"buffer": (), "places": (_NONE,) * capacity, "set": False, "count": 0, "readers": 0, "writer": ""}
    start |= dict.fromkeys(["f", "w", "unlocks", "runlocks"], _NONE)
    # A context that is done has its error and a clock, a timer that runs has a clock, and so has a Once that is done.
    start |= dict.fromkeys(["parent", "child", "timed", "t", "ticker", "a", "once"])
    pending, seen, has_race, endings = [start], set(), False, set()
    while pending:
        state = pending.pop()
        threads = tuple(_fetch(*pair) for pair in zip(state["threads"], programs + [[]] * 9, strict=False))
        state = state | {"threads": threads}
        if (key := tuple(state.values())) in seen:
            continue
        seen.add(key)
        steps = list(_runtime(state))
        for number, thread in enumerate(threads):
            word = thread.parts[0] if thread.parts else ""
            unordered = state["accesses"] - thread.clock
            has_race |= word in ("read", "write") and any("write" in (word, earlier) for earlier, *_ in unordered)
            steps += _steps(state, word, number, capacity)
        pending += [_after(state, *step) for step in steps if step is not _PANIC]
        if not steps:
            endings.add(" ".join(thread.ending or "stuck" for thread in threads[: len(programs)]))
    return Findings(has_race, endings)


def _fetch(thread, program):
    if thread.parts or thread.ending:
        return thread
    if thread.at == len(program):
        return thread._replace(ending=".")
    return _Thread(_PARTS.get(program[thread.at], (program[thread.at],)), thread.at + 1, thread.clock)


def _after(state, changes, *moves):
    """A move is a goroutine, what it learns, and whether it goes on, or else the parts that it takes first."""
    threads = list(changes.get("threads", state["threads"]))
    for number, learnt, then in moves:
        parts, at, clock, _ = threads[number]
        if then is False:
            threads[number] = _Thread((), at, clock | learnt, str(at - 1))
        else:
            threads[number] = _Thread((*(() if then is True else then), *parts[1:]), at, clock | learnt)
    return state | changes | {"threads": tuple(threads)}


def _runtime(state):
    if state["timed"] is None:
        yield ({"timed": ("deadline", _NONE)},)
    if state["a"] is not None:
        yield ({"a": None, "threads": (*state["threads"], _Thread(_CALLBACK, 0, state["a"]))},)


def _steps(state, word, me, capacity):
    """Each is the changes, and then the moves."""
    yield from _channel_steps(state, word, me, capacity)
    clock = state["threads"][me].clock
    sleepers = [(n, clock, True) for n, thread in enumerate(state["threads"]) if thread.parts[:1] == ("asleep",)]
    if word in ("signal", "broadcast"):
        for woken in [[one] for one in sleepers] if sleepers and word == "signal" else [sleepers]:
            yield {}, (me, _NONE, True), *woken
    if word == "spread":
        live = [name for name in ("child", "timed") if state[name] is None]
        yield from [({name: state["parent"]},) for name in live] or [({}, (me, _NONE, True))]
    misused = {"unlock": state["writer"] != "held", "runlock": not state["readers"], "done": state["count"] < 1}
    misused |= {"add": state["count"] < -1, "close": state["closed"] is not None}
    if misused.get(word):
        yield _PANIC
    elif step := (_memory(state, word, me) | _locks(state, clock) | _lifetimes(state, clock)).get(word):
        is_enabled, changes, learnt, then = step
        if is_enabled:
            yield changes, (me, learnt, then)


# Each of these gives, for a word: whether it is enabled, its changes, what it learns, and whether it goes on.
def _memory(state, word, me):
    parts, at, clock, _ = state["threads"][me]
    access, is_open, once = {(word, me, at, len(parts))}, state["closed"] is None, state["once"]
    done = {"count": state["count"] - 1, "w": state["w"] | clock}
    return {
        **dict.fromkeys(["read", "write"], (True, {"accesses": state["accesses"] | access}, access, True)),
        "spawn": (True, {}, _NONE, True),
        "close": (True, {"closed": clock}, _NONE, True),
        "close-panics?": (True, {"closed": clock} if is_open else {}, _NONE, not is_open),
        "some?": (True, {}, _NONE, bool(state["buffer"])),
        "store": (True, {"set": True, "f": clock}, _NONE, True),
        "load": (True, {}, state["f"], True),
        "set?": (True, {}, state["f"], state["set"]),
        "swap": (True, {} if state["set"] else {"set": True, "f": clock | state["f"]}, state["f"], True),
        "add": (True, {"count": state["count"] + 1}, _NONE, True),
        "done": (True, done, _NONE, True),
        "done-panics?": (True, done, _NONE, state["count"] < 1),
        "wait": (state["count"] == 0, {}, state["w"], True),
        **{
            name: (True, {"once": "running"}, _NONE, (*function, "leave"))
            if once is None
            else (once != "running", {}, once, name != "first?")
            for name, function in _FUNCTIONS.items()
        },
        "leave": (True, {"once": clock}, _NONE, True),
    }


def _locks(state, clock):
    writer, readers = state["writer"], state["readers"]
    is_free, failed = not writer and not readers, (True, {}, _NONE)
    hold = {"writer": "held"}, state["unlocks"] | state["runlocks"]
    read = {"readers": readers + 1}, state["unlocks"]
    return {
        "announce": (not writer, {"writer": "pending"}, _NONE, True),
        "acquire": (not readers, *hold, True),
        "unlock": (True, {"writer": "", "unlocks": state["unlocks"] | clock}, _NONE, True),
        "rlock": (not writer, *read, True),
        "runlock": (True, {"readers": readers - 1, "runlocks": state["runlocks"] | clock}, _NONE, True),
        "trylock?": (True, *hold, True) if is_free else (*failed, False),
        "busy?": (True, *hold, False) if is_free else (*failed, True),
        "tryrlock?": (*failed, False) if writer else (True, *read, True),
    }


def _lifetimes(state, clock):
    parent, child, timed = (state[name] or (None, _NONE) for name in ("parent", "child", "timed"))
    runs = {name: state[name] is not None for name in ("t", "ticker", "a")}
    return {
        "cancel": (True, {"parent": state["parent"] or ("canceled", clock)}, parent[1], True),
        "cancel-child": (True, {"child": state["child"] or ("canceled", clock)}, child[1], True),
        "ended": (parent[0], {}, parent[1], True),
        "child-ended": (child[0], {}, child[1], True),
        "timed-ended": (timed[0], {}, timed[1], True),
        "err?": (True, {}, parent[1], bool(parent[0])),
        "child-err?": (True, {}, child[1], bool(child[0])),
        "live?": (True, {}, child[1], not child[0]),
        "expired?": (True, {}, timed[1], timed[0] == "deadline"),
        "arm": (True, {"t": clock}, _NONE, True),
        "rearm?": (True, {"t": clock}, _NONE, runs["t"]),
        "stop?": (True, {"t": None}, _NONE, runs["t"]),
        **dict.fromkeys(["ring", "due?"], (runs["t"], {"t": None}, state["t"], True)),
        "wind": (True, {"ticker": clock}, _NONE, True),
        "tick": (runs["ticker"], {}, state["ticker"], True),
        "halt": (True, {"ticker": None}, _NONE, True),
        "plan": (True, {"a": clock}, _NONE, True),
        "unplan?": (True, {"a": None}, _NONE, runs["a"]),
    }


_SENDS = {"send0": 0, "send1": 1, "offer": 0, "full?": 0, "send-panics?": 0}
_RECEIVES = ("recv", "empty?", "ready?", "one?", "closed?", "drain")
_DEFAULTS = ("offer", "full?", "empty?", "ready?")


def _accepts(word, value, ok):
    return {"empty?": False, "one?": value == 1, "closed?": not ok, "drain": ("drain",) * ok}.get(word, True)


def _channel_steps(state, word, me, capacity):
    clock, buffer, places, closed = state["threads"][me].clock, state["buffer"], state["places"], state["closed"]
    if word == "due?" or (word in _DEFAULTS and closed is None and not (places if word in _SENDS else buffer)):
        yield {}, (me, _NONE, word not in ("ready?", "due?"))
    if word in _SENDS and closed is not None:
        yield ({}, (me, _NONE, True)) if word == "send-panics?" else _PANIC
    elif word in _SENDS:
        goes_on = word not in ("full?", "send-panics?")
        if places:
            yield {"buffer": (*buffer, (_SENDS[word], clock)), "places": places[1:]}, (me, places[0], goes_on)
        for other, thread in enumerate(state["threads"]):
            theirs = thread.parts[0] if thread.parts else ""
            if not capacity and theirs in _RECEIVES and not (word in _DEFAULTS and theirs in _DEFAULTS):
                yield {}, (me, thread.clock, goes_on), (other, clock, _accepts(theirs, _SENDS[word], True))
    elif word in _RECEIVES and buffer:
        yield {"buffer": buffer[1:], "places": (*places, clock)}, (me, buffer[0][1], _accepts(word, buffer[0][0], True))
    elif word in _RECEIVES and closed is not None:
        yield {}, (me, closed, _accepts(word, 0, False))
