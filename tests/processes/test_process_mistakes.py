"""Each mistake of a newcomer ends in an error at their own line, which says what to write."""

import textwrap

import pytest
from random_models import system_of

from checker import ModelError
from checker.ir.lower import lower

HEADER = """\
from typing import Annotated
from checker import *
from checker import go as gospec
from checker.process import *

class Pod(Sort, size="pods"): ...
class Info(Record):
    lock: Mutex
class Jobs(Channel[Pod]): ...
class World(Record):
    lock: Mutex
    flag: bool
    infos: dict[Pod, Info]
    jobs: Jobs
spec = Spec("mine", World, sizes={"pods": 2})

def helper(w: World) -> Steps:
    yield "help"

@spec.process(on_demand=True)
def child(w: World, pod: Pod) -> Steps:
    yield
    w.infos[pod].lock.try_lock()

@spec.always("true")
def true(w: World) -> bool:
    return True
"""


OTHER = "@spec.action()\ndef act(w: Other): pass\n@spec.always('true')\ndef same(w: Other): return True"


def process(body):
    return "@spec.process()\ndef worker(w: World, me: Pod) -> Steps:\n" + textwrap.indent(body, "    ")


def action(body):
    return "@spec.action()\ndef act(w: World, me: Pod) -> None:\n" + textwrap.indent(body, "    ")


def claim(body):
    return process('yield "bind"') + f'\n@spec.always("claim")\ndef claim(w: World) -> bool:\n    return {body}  #!'


# The line that is blamed ends in #!
MISTAKES = {
    "no yield on lock": (process("yield\nw.lock.lock()  #!"), "write `yield` before the call"),
    "no yield on a helper": (process("yield\nhelper(w)  #!"), "write `yield` before the call"),
    "lock in an action": (action("w.lock.lock()  #!"), "atomically"),
    "yield on unlock": (process("yield w.lock.lock()\nyield w.lock.unlock()  #!"), "Call it without `yield`"),
    "no call": (process("yield w.lock.lock  #!"), "yield lock.lock()"),
    "no call of a helper": (process("yield helper  #!"), "yield from helper(...)"),
    "with": (process("yield\nwith w.lock:  #!\n    w.flag = True"), "yield lock.lock()"),
    "except": (process("try:  #!\n    yield\nexcept ValueError:\n    pass"), "Return an error value"),
    "yield in a call": (process("w.flag = bool((yield from helper(w)))  #!"), "a line of its own"),
    "words with a value": (process('yield f"took {me}"  #!'), "note()"),
    "yield in an action": ("@spec.action()  #!\ndef act(w: World):\n    yield", "@spec.process()"),
    "no yield at all": ("@spec.process()  #!\ndef worker(w: World):\n    w.flag = True", "@spec.action()"),
    "no parentheses": ("@spec.process  #!\ndef worker(w: World):\n    yield", "@spec.process()"),
    "go of a root": (process("yield\ngo(worker, w, me)  #!"), "on_demand=True"),
    "go of a helper": (process("yield\ngo(helper, w)  #!"), "on_demand=True"),
    "go of a call": (process("yield\ngo(child(w, me))  #!"), "go(function, ...)"),
    "go with too little": (process("yield\ngo(child, w)  #!"), "missing a required argument: 'pod'"),
    "go with a wrong type": (process("yield\ngo(child, w, True)  #!"), "'pod' of child"),
    "go without the state": (action("go(child, me, me)  #!"), "whole state first"),
    "a record for go": (
        "@spec.process(on_demand=True)  #!\ndef other(w: World, info: Info):\n    yield",
        "Info",
    ),
    "misspelt each": (
        '@spec.process(on_demand=True, each=["pd"])  #!\ndef other(w: World, pod: Pod):\n    yield',
        "pod",
    ),
    "choose in an action": (action("w.flag = choose(bool)  #!"), "make the choice a parameter"),
    "choose of a GoSpec": (process("yield\nw.flag = gospec.choose(True, False)  #!"), "checker.process"),
    "go of a GoSpec": (process("yield\ngospec.go(child, w, me)  #!"), "checker.process"),
    "choose nothing": (process("yield\nw.flag = choose()  #!"), "choose"),
    "choose twice": (process("yield\nw.flag = choose(bool) and choose(bool)  #!"), 'what="other"'),
    "misspelt step": (claim('is_at(w, worker, "bnid")'), "Did you mean bind?"),
    "no state": (claim("is_running(worker)"), "is_running"),
    "a name for a process": (claim('is_running(w, "worker")'), "the function"),
    "too many members": (claim("is_running(w, child, True)"), "no more"),
    "misspelt on": (
        process('yield "bind"') + '\n@spec.step("s", on="bnid")  #!\ndef s(a: World, b: World):\n    return True',
        "Did you mean bind?",
    ),
    "two types": (process("x = me\nif w.flag:\n    x = 1\nyield\nw.flag = x == 1  #!"), "Give it one type"),
    "two types in turn": (process("x = me\nwhile True:\n    yield\n    w.flag = x is me  #!\n    x = 1"), "one type"),
    "untyped set": (process("x = set()\nyield\nx.add(me)  #!"), "set[Pod] = set()"),
    "recursion": (process("yield\nyield from worker(w, me)  #!"), "Use a `while` loop"),
    "a loop that jumps in finally": (
        process("while True:\n    try:\n        yield\n    finally:\n        break  #!"),
        "Set a flag",
    ),
    "unlock of a free lock": (process("yield\nw.lock.unlock()  #!"), "unlock of unlocked mutex"),
    "a wrong value on a channel": (process("yield w.jobs.send(1)  #!"), "Pod"),
    "recv as one value": (process("pod = yield w.jobs.recv()\nw.infos[pod].lock.unlock()  #!"), "Pod"),
    "send on a closed channel": (
        process("require(not w.jobs.closed)\nw.jobs.close()\nyield w.jobs.send(me)  #!"),
        "send on closed",
    ),
    "lock of a GoSpec": (
        "class Other(Record):\n    lock: gospec.Mutex  #!\nspec = Spec('o', Other)\n" + OTHER,
        "checker.process",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_told_at_its_line(tmp_path, mistake):
    text, advice = MISTAKES[mistake]
    with pytest.raises(ModelError) as caught:
        system = system_of(tmp_path, f"{HEADER}\n{text}\n")
        lower(system)
        for step in system.steps(system.initial()):
            list(system.steps(step.state))
    _, line, *_ = [*str(caught.value).splitlines(), ""]
    assert line.endswith("#!") and advice in str(caught.value), caught.value
