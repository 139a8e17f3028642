"""Python that would mean something else than it seems to is refused, and constants are not."""

import sys
import textwrap

import pytest

from checker import verify
from checker.go import DEFAULT, NIL, Channel, GoSpec, Mutex, choose, go, panic, select, work
from checker.goroutines.primitives import start_of
from checker.goroutines.program import Program
from checker.language.errors import ModelError

HEAD = """\
import array, collections, dataclasses, decimal, enum, fractions, functools, logging, math, os, pathlib, re, sys, types
import io, queue, threading, typing
from datetime import timedelta
from checker.go import *
spec, ch, other = GoSpec("mine"), Channel("ch", 1, (False, True)), Channel("other")
class Phase(enum.Enum):
    UP = 1
    DOWN = 2
class Plain:
    phase = Phase.UP
class Slots:
    __slots__ = ("n",)
"""


@pytest.fixture
def trace(tmp_path, monkeypatch):
    """Derives the steps of `main`, which is where a refusal comes from."""
    (tmp_path / "goroutine_library.py").write_text("count, log = 0, []\n", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)

    def run(setup, body):
        source, file, names = f"{HEAD}{setup}\ndef main():\n{textwrap.indent(body, '    ')}\n", tmp_path / "mine.py", {}
        file.write_text(source, encoding="utf-8")
        exec(compile(source, file, "exec"), names)
        return Program([start_of(names["main"])])

    yield run
    sys.modules.pop("goroutine_library", None)


CHANGES = [
    ("s = Slots()", "s.n = 1"),
    ("", "Plain.phase = Phase.DOWN"),
    ("", "Plain.phase = Phase.DOWN\nwork('a')\nwork('b')\nPlain.phase = Phase.UP"),
    ("p = Plain()", "type(p).phase = ()"),
    ("class Child(Plain): pass", "Child.__mro__[1].last_ = 1"),
    ("class Box:\n    inner = Plain()", "Box.inner.n = 1"),
    ("", "Phase.UP.seen = True"),
    ("class Log(enum.Enum):\n    A = [0]", "Log.A.value.append(1)"),
    ("def f(): pass", "f.n = 1\nwork('a')\ndel f.n"),
    ("@in_go('f')\ndef f(): pass", "f.n = 1"),
    ("def f(log=[]): log.append(1)", "f()"),
    ("def f(*, log=[]):\n    log.append(1)\n    work('a')\n    log.pop()", "f()"),
    ("def make(n=0):\n    def f():\n        nonlocal n\n        n += 1\n    return f\nf = make()", "f()"),
    ("import goroutine_library", "setattr(goroutine_library, 'count', object())"),
    ("import goroutine_library\nmodules = [goroutine_library]", "modules[0].log.append(1)"),
    ("", "import goroutine_library\ngoroutine_library.count += 1"),
    ("", "from goroutine_library import log\nlog.append(1)"),
    ("", "globals()['fresh'] = 1"),
    ("", "math.mine = 1\nwork('a')\ndel math.mine"),
    ("", "os.environ['MINE'] = '1'\ntry:\n    work('a')\nfinally:\n    del os.environ['MINE']"),
    ("", "spec.n = 1"),
    ("x = Variable('x')", "x.n = 1"),
    ("d = collections.deque([1, 2])", "d.rotate()"),
    ("b = bytearray(1)", "b[0] = 1"),
    ("a = array.array('i', [0])", "a[0] = 1"),
    ("n = types.SimpleNamespace()", "n.a = 1"),
    ("class Tagged(int): pass\nt = Tagged()", "t.n = 1"),
    ("class Tagged(list): pass\nt = Tagged()", "t.n = 1"),
    ("add = functools.partial(list.append, [])", "add(1)"),
    ("pipe = Channel('pipe', 1, (Plain(),))", "pipe.recv().value.n = 1"),
    ("", "try:\n    Plain.n = 1\n    work('a')\nexcept Exception:\n    pass"),
    ("", "n = 0\ngo(lambda: work(str(n)))\nif choose(False, True):\n    n = 1"),
    ("", "log = []\ngo(lambda items: None, log)\nlog.append(1)\nwork('a')\nlog.pop()"),
    ("", "log = []\nwhile choose(True, False):\n    go(lambda items: None, log)\nlog.append(1)"),
]
OPAQUE = [
    "iter([1])",
    "(n for n in [1])",
    "io.StringIO()",
    "queue.Queue()",
    "threading.local()",
    "functools.cache(len)",
]


@pytest.mark.parametrize(("setup", "body"), CHANGES)
def test_a_change_outside_the_state_is_refused(trace, setup, body):
    with pytest.raises(ModelError, match=r"mine\.py:\d+: the goroutine main .*changes"):
        trace(setup, body)


@pytest.mark.parametrize("value", OPAQUE)
@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("class Box:\n    it = {}", "Box.it"),
        ("def f(it={}): pass", "f()"),
        ("", "class Box:\n    it = {}\nwhile True:\n    work('a')"),
    ],
)
def test_an_object_that_cannot_be_read_is_refused(trace, setup, body, value):
    with pytest.raises(ModelError, match=r"mine\.py:\d+: `\w+` holds a .* cannot be compared"):
        trace(setup.format(value), body.format(value))


@pytest.mark.parametrize(
    ("setup", "body", "problem"),
    [
        ("def pauses(): yield", "Once('once').do(pauses)", "does not run it"),
        ("context = Context('c')", "if context.done(): work('a')", "whether or not the context is done"),
    ],
)
def test_what_would_silently_do_nothing_is_refused(trace, setup, body, problem):
    with pytest.raises(ModelError, match=problem):
        trace(setup, body)


def test_an_object_of_a_plain_class_is_followed_by_its_attributes():
    class Server:
        def __init__(self):
            self.turns, self.stop = 0, Channel("stop")

    def close(server):
        server.stop.close()

    spec = GoSpec("server")

    @spec.goroutine()
    def main():
        server = Server()
        while choose(False, True):
            server.turns = (server.turns + 1) % 4
        go(close, server)
        if server.turns == 3:
            close(server)

    assert verify(spec, engine="explore").verdicts["no-panic"] == "violated"


def test_constants_are_allowed(trace):
    setup = """\
@dataclasses.dataclass(frozen=True, slots=True)
class Limits:
    most: int = 1
    pattern: typing.ClassVar = re.compile("a")
    @property
    def double(self):
        return 2 * self.most
class Pair(typing.NamedTuple):
    one: int
class Mode(enum.IntFlag):
    R = 1
    W = 2
class Mine(Exception): pass
T = typing.TypeVar("T")
class Box(typing.Generic[T]):
    @functools.cached_property
    def unused(self): pass
ALL = [Slots(), Plain(), Box(), Limits(), Pair(1), object(), Mine("a"), decimal.Decimal(1), fractions.Fraction(1, 2)]
ALL += [timedelta(1), bytearray(1), array.array("i"), types.MappingProxyType({1: 2}), {1: 2}.keys(), slice(1), 1j]
ALL += [collections.Counter("a"), collections.OrderedDict(a=1), collections.defaultdict(list), float("nan"), ...]
ALL += [functools.partial(work, "a"), int | None, list[int], typing.Optional[int], str.upper, collections.ChainMap()]
PATH, log = pathlib.Path("a") / "b", logging.getLogger("mine")
"""
    body = """\
import json, numpy
from urllib.parse import urlsplit
work(urlsplit("a").path + str(numpy.sum(numpy.arange(2))))
log.debug(json.dumps(str(PATH)), hash(PATH), ~(Mode.R | Mode.W), math.pi, os.path.join("a"), sys.stderr)
go(lambda limits: work(str(limits.double)), Limits())
for item in ALL:
    while choose(True, False):
        work(re.sub("a", "b", "a"))
"""
    assert len(trace(setup, body).goroutines) == 2


@pytest.mark.parametrize(
    ("setup", "start", "turn", "test"),
    [
        ("", "class Local:\n    phase = Phase.UP", "Local.phase = Phase.DOWN", "Local.phase is Phase.DOWN"),
        ("", "class Tagged(list): pass\nt = Tagged()", "t.n = 1", "hasattr(t, 'n')"),
        ("", "@in_go('f')\ndef f(): pass", "f.n = 1", "hasattr(f, 'n')"),
        ("A, B = [], []", "now = A", "now = B", "now is B"),
    ],
)
def test_a_loop_is_not_closed_too_early(trace, setup, start, turn, test):
    program = trace(setup, f"{start}\nwhile True:\n    work('a')\n    if {test}:\n        panic('reached')\n    {turn}")
    assert "reached" in [node.operation.text for node in program.goroutines[0].nodes]


@pytest.mark.parametrize(
    "test",
    [
        "ch.recv()",
        "ch.recv() == True",
        "ch.recv() != Phase.UP",
        "ch.recv() is True",
        "ch.recv() is None",
        "ch.recv() in (1, 2)",
        "ch.recv() in {True}",
        "got is Phase.UP",
        "{True: 1}.get(got)",
        "chosen",
        "chosen == DEFAULT",
        "chosen is DEFAULT",
        "select(ch.receiving(), DEFAULT) is not DEFAULT",
        "chosen.index == 0",
        "chosen.case",
        "chosen.case == 0",
        "chosen.case != ch",
        "chosen.case is ch",
        "chosen.case in {0, 1}",
        "chosen.case == 'default'",
        "ch.receiving()",
    ],
)
def test_a_result_is_not_mistaken_for_its_value(trace, test):
    body = "got, chosen = ch.recv(), select(ch.receiving(), DEFAULT)\n"
    body += f"try:\n    assert {test}\nexcept Exception:\n    pass"
    with pytest.raises(ModelError, match=r"mine\.py:17: the (result|case) of"):
        trace("", body)


def test_a_result_is_not_matched_as_its_value(trace):
    with pytest.raises(ModelError, match="is never `True`"):
        trace("", "match ch.recv():\n    case True:\n        pass")


channel, lock, namesake = Channel("channel", 1, (0, 1)), Mutex("lock"), Mutex("lock")


def checked(*functions):
    spec = GoSpec("test")
    for function in functions:
        spec.goroutine()(function)
    return verify(spec, engine="explore")


def test_results_that_mean_what_they_seem_to():
    def main():
        sent, got = select(channel.sending(1), DEFAULT), channel.recv()
        is_sent = sent.case is channel.sending(1) and sent.case in {channel.sending(1), DEFAULT} and sent is not None
        if is_sent and got == (1, True) and (got.value, got[1]) == (1, True) and not NIL:
            panic("all true")

    assert checked(main).verdicts["no-panic"] == "violated"


def own_lock():
    with Mutex("own"):
        work(str(choose(0, 1)))


def passes_its_lock():
    own = Mutex("own")
    for _ in range(choose(1, 2)):
        go(lambda given: (given.lock(), given.unlock()), own)


@pytest.mark.parametrize(
    ("functions", "is_noted"),
    [
        ([own_lock], False),
        ([passes_its_lock], False),
        ([lambda: lock.lock(), lambda: lock.unlock()], False),
        ([own_lock, own_lock], True),
        ([lambda: (own_lock(), own_lock())], True),
        ([lambda: (go(own_lock), go(own_lock))], True),
        ([lambda: lock.lock(), lambda: namesake.unlock()], True),
        ([lambda: lock.lock(), lambda: Mutex("lock").unlock()], True),
    ],
)
def test_objects_with_the_same_name_get_a_note(functions, is_noted):
    assert ("same name" in " ".join(checked(*functions).json["notes"])) is is_noted
