"""A user's own spec file: where it lies, how it is saved, and the mistakes in it."""

import cProfile
import subprocess
import sys

import pytest

from checker import verify

SPEC = """\
from enum import Enum
from typing import Annotated

from statemachine import State, StateMachine

from checker import Change, Lifecycle, Range, Record, Sort, Spec, require

FIX = Change("fix")


class Pod(Sort, size="pods"): ...


class Phase(Enum):
    NEW = "new"
    BOUND = "bound"


class Event(Enum):
    BIND = "bind"


class Machine(StateMachine):
    new = State(initial=True, value=Phase.NEW)
    bound = State(final=True, value=Phase.BOUND)
    bind = new.to(bound)


LIFE = Lifecycle(Machine, Phase, Event)


class World(Record):
    phases: dict[Pod, Phase]
    used: Annotated[int, Range(0, 3)]


spec = Spec("node", World, sizes={"pods": 2}, changes=[FIX], lifecycles=[LIFE])


@spec.action()
def bind(world: World, pod: Pod) -> None:
    require(LIFE.can(world.phases[pod], Event.BIND))
    if FIX:
        require(world.used == 0)
    world.phases[pod] = Phase.BOUND
    world.used += 1


@spec.always("fits")
def fits(world: World) -> bool:
    return world.used <= 1
"""
FUTURE = "from __future__ import annotations\n"
TYPES, RULES = SPEC[: SPEC.index("spec = ")], SPEC[SPEC.index("spec = ") :]


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(source, encoding="utf-8", newline="")
    return path


def test_every_command_takes_a_file_as_windows_saves_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = ["--spec", write(tmp_path / "my specs" / "model.py", "\ufeff" + (FUTURE + SPEC).replace("\n", "\r\n"))]
    trace = "out/node.fits.jsonl"
    for words, status, shown in [
        (["--out", "out"], 1, "violated in 2 steps"),
        (["--engine", "z3", "--depth", "3"], 1, "violated in 2 steps"),
        (["--engine", "explore", "--with", "fix"], 0, "1 holds"),
        (["list"], 0, "fits"),
        (["replay", trace], 1, "violates fits"),
        (["prove", "--with", "fix"], 0, "1 proven"),
        (["matrix"], 0, "repairs fits"),
        (["docs"], 0, "fits"),
        (["report", "--out", "site"], 0, "index.html"),
        (["export", trace, "--to", "mermaid"], 0, "sequenceDiagram"),
        (["export", trace, "--to", "itf"], 0, '"states"'),
        (["export", trace, "--to", "go"], 2, "no Go export"),
    ]:
        output = cli(*words, *spec)
        assert (output.status, shown in output.out + output.err) == (status, True), (words, output)


def test_siblings_of_one_name_in_two_folders_are_kept_apart(tmp_path):
    verdicts = []
    for limit in (1, 2):
        write(tmp_path / str(limit) / "node_types.py", f"{TYPES}LIMIT = {limit}\n")
        path = write(
            tmp_path / str(limit) / "node.py", "from node_types import *\n" + RULES.replace("<= 1", "<= LIMIT")
        )
        verdicts.append(verify(path, engine="explore").verdicts["fits"])
    assert verdicts == ["violated", "holds"]


@pytest.mark.parametrize("first", ["import model", "verify('cache', depth=0, engine='explore')"])
@pytest.mark.slow_after(1)
def test_a_model_py_in_the_working_folder_and_the_bundled_models_coexist(tmp_path, first):
    write(tmp_path / "model.py", FUTURE + TYPES)
    write(tmp_path / "node.py", "from model import *\n" + RULES)
    script = f"""
from checker import verify
{first}
print([verify(spec, depth=2, engine="explore").ok for spec in ("node.py", "cache", "node.py")])
from model import World
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("[False, True, False]\n", "")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("if FIX:", "if FIX", "if FIX", "SyntaxError"),
        ("world.used +=", "world.usd +=", "usd", "Did you mean used?"),
        ("= Phase.BOUND\n", "= Phase.BOND\n", "BOND", "Did you mean BOUND?"),
        ("sizes=", "size=", "Spec(", "keyword argument 'size'"),
        ("world.used += 1", "world.used = True", "used = True", "expected int"),
        ("if FIX:", "while FIX:", "while", "has no bound"),
        ("@spec.action()", "@spec.action", "@spec.action", "Write `@spec.action()`"),
        ('always("fits")', "always", "@spec.always", "needs a name"),
        ('always("fits")', "always()", "@spec.always", 'Write `@spec.always("name")`'),
        ("@spec.action()\n", "", "Spec(", "has no actions"),
        ('@spec.always("fits")\n', "", "Spec(", "has no properties"),
        ("return world.used", "world.used", "<= 1", "`return`"),
        ("return world.used", "assert world.used", "@spec.always", "returns None"),
        ('"pods": 2', '"pods": "2"', "Spec(", "must be a whole number"),
        ('size="pods"', "size=2", "class Pod", "needs the name of a size"),
        ("final=True, ", "", "class Machine", "outgoing transition"),
        ("Lifecycle(Machine,", "Lifecycle(Phase,", "LIFE =", "takes a StateMachine"),
        ("[FIX]", '["fix"]', "Spec(", "must be a Change"),
        ("[FIX]", "FIX", "Spec(", "must be a list"),
        ("[FIX]", "[], matrix=[FIX]", "Spec(", "not one of `changes`"),
        ("[LIFE]", "[Machine]", "Spec(", "must be a Lifecycle"),
        ("action()", "action(only_without='fix')", "@spec.action", "must be a Change"),
        ("Annotated[int, Range(0, 3)]", "list[Pod]", "used:", "list[Pod] is not supported"),
        ("Annotated[int, Range(0, 3)]", '"Phas"', "used:", "'Phas' is not defined"),
    ],
)
def test_a_mistake_points_to_its_line(cli, tmp_path, old, new, line, message):
    source = SPEC.replace(old, new, 1)
    number = source[: source.index(line)].count("\n") + 1
    path = write(tmp_path / "node.py", source)
    output = cli("--spec", path)
    assert output.status == 2
    assert output.err.startswith(f"error: {path}:{number}: ")
    assert message in output.err


def test_the_work_of_a_replay_is_linear_in_its_length(cli, tmp_path):
    def calls(steps):
        step = '{"action":"update_pod","args":{"pod":"pod1","node":null,"phase":"Pending"},"state":{"nodes":%s}}\n'
        trace = write(tmp_path / "long.jsonl", '{"format":1,"spec":"cache"}\n' + step % '["node1","node2"]' * steps)
        with cProfile.Profile() as profile:
            assert cli("replay", trace).status == 0
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)  # the imports
    short, middle, long = map(calls, (100, 200, 400))
    assert long - middle == pytest.approx(2 * (middle - short), rel=0.02)
