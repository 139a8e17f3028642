"""The code that is checked is the code that the user means."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from checker import ModelError, Record, Spec, verify

ROOT = Path(__file__).parents[2]
SPEC = """
from checker import Record, Spec
{imports}
class World(Record):
    broken: bool
spec = Spec("own", World)
@spec.action()
def act(world: World) -> None:
    {body}
@spec.always("fine")
def fine(world: World) -> bool:
    return not world.broken
"""
ADDITION = """
from specs.cache import spec
@spec.always("{name}")
def added(world) -> bool:
    return True
"""


def write(path, source):
    """With one time of change, as for edits within a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    os.utime(path, (1e9, 1e9))
    return path


def verdicts(spec, **flags):
    return verify(spec, engine="explore", **flags).verdicts


def test_an_edit_between_two_checks_is_seen(tmp_path):
    found = []
    for value in ("False", "True "):
        path = write(tmp_path / "own.py", SPEC.format(imports="", body=f"world.broken = {value}"))
        found.append(verdicts(path)["fine"])
    assert found == ["holds", "violated"]


@pytest.mark.parametrize("is_one_folder", [True, False])
@pytest.mark.parametrize(
    ("file", "imports"),
    [
        ("logic.py", "from logic import step"),
        ("lib/logic.py", "from lib.logic import step"),
        ("lib/logic.py", "from lib import logic; step = logic.step"),
        ("lib/deep/logic.py", "import lib.deep.logic; step = lib.deep.logic.step"),
        ("lib/__init__.py", "import lib as other; step = other.step"),
        ("model/logic.py", "from model.logic import step"),
        ("logic.py", "import importlib; step = importlib.import_module('logic').step"),
        ("far/logic.py", "import sys; sys.path.insert(0, __file__[:-6] + 'far'); from logic import step"),
    ],
)
def test_each_check_reads_the_modules_beside_its_own_file(tmp_path, file, imports, is_one_folder):
    found = []
    for value in ("False", "True "):
        folder = tmp_path / ("one" if is_one_folder else value.strip())
        write(folder / file, f"def step(world):\n    world.broken = {value}\n")
        found.append(verdicts(write(folder / "own.py", SPEC.format(imports=imports, body="step(world)")))["fine"])
    assert found == ["holds", "violated"]


def test_a_missing_module_is_named_as_it_was_written(tmp_path):
    write(tmp_path / "lib/__init__.py", "")
    with pytest.raises(ModelError, match=r"own\.py:3: ModuleNotFoundError: No module named 'lib\.logic'"):
        verify(write(tmp_path / "own.py", SPEC.format(imports="import lib.logic", body="pass")))


def test_what_a_file_adds_to_an_installed_spec_stays_in_its_own_run(cli, tmp_path):
    one, other = (write(tmp_path / f"{name}.py", ADDITION.format(name=name)) for name in ("one", "other"))
    added = [{"one", "other"} & set(verdicts(spec, depth=0)) for spec in (one, other, one, "cache")]
    assert added == [{"one"}, {"other"}, {"one"}, set()]
    [listed] = cli("list", "--spec=cache", "--spec", one, "--format=json").json["specs"]
    assert listed["properties"][-1]["name"] == "one"


def test_what_a_program_adds_to_an_installed_spec_is_not_in_the_spec_of_that_name(tmp_path):
    script = ADDITION.format(name="mine") + (
        "from checker import verify\n"
        "print(['mine' in verify(known, depth=0, engine='explore').verdicts for known in (spec, 'cache')])"
    )
    command = [sys.executable, write(tmp_path / "program.py", script)]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stdout == "[True, False]\n"


class World(Record):
    broken: bool


def test_an_extension_is_independent():
    base = Spec("base", World)

    @base.action()
    def idle(world: World) -> None:
        pass

    @base.step("stays", on=idle)
    def stays(before: World, after: World) -> bool:
        return not after.broken

    extension = base.extend("extension")

    @extension.action()
    def smash(world: World) -> None:
        world.broken = True

    extension.step("stays", on=smash)(stays)

    @base.always("fine")
    def fine(world: World) -> bool:
        return not world.broken

    assert (extension.name, verdicts(extension)) == ("extension", {"stays": "violated"})
    assert (base.name, verdicts(base)) == ("base", {"stays": "holds", "fine": "holds"})


def test_an_extension_of_a_goroutine_spec_has_goroutines_of_its_own():
    from checker.go import GoSpec, panic, work

    base = GoSpec("base")

    @base.goroutine()
    def calm():
        work("nothing")

    extension = base.extend("extension")

    @extension.goroutine()
    def wild():
        panic("always")

    assert [verdicts(spec)["no-panic"] for spec in (extension, base)] == ["violated", "holds"]


def test_a_second_initial_state_is_refused(tmp_path):
    setups = "".join(f"@spec.initial\ndef {name}(world):\n    pass\n" for name in ("first", "second"))
    with pytest.raises(ModelError, match=r"own\.py:16: own already has an initial state, from first at own\.py:13"):
        verify(write(tmp_path / "own.py", SPEC.format(imports="", body="pass") + setups))


def test_an_edit_in_a_clone_that_is_not_installed_is_pointed_out(cli, tmp_path, monkeypatch):
    for package in ("model", "specs"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path / "specs")
    words = ("--spec=cache", "--depth=0", "--engine=explore")
    assert "installed copy" not in cli(*words).out
    with (tmp_path / "model/shim/scheduler_cache.py").open("a") as file:
        file.write("EDITED = True\n")
    for shown in (" ".join(cli(*words).out.split()), cli("list", "--spec=cache").err):
        assert "checks the installed copy" in shown
        assert "model/shim/scheduler_cache.py" in shown
        assert f"pip install -e {tmp_path}" in shown
