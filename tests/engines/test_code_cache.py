"""The cache of compiled code: a second run skips LLVM, and nothing that is wrong with the folder changes a result."""

import os
import subprocess
import sys

import pytest

from checker import verify
from checker.engines.native import code_cache, jit

COUNTER = """
from typing import Annotated
from checker import Range, Record, Spec, require

class World(Record):
    count: Annotated[int, Range(0, 9)]

spec = Spec("counter", World)

@spec.action()
def step(w: World) -> None:
    require(w.count < LIMIT)
    w.count += 1

@spec.always("small")
def small(w: World) -> bool:
    return w.count < 5
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(code_cache.VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The verdict, and whether LLVM compiled."""
    compiled, real = [], jit.Source.compiled
    monkeypatch.setattr(jit.Source, "compiled", lambda *arguments: compiled.append(1) or real(*arguments))

    def run(limit):
        compiled.clear()
        (file := tmp_path / "counter.py").write_text(COUNTER.replace("LIMIT", str(limit)), encoding="utf-8")
        return verify(file, engine="explore").verdicts["small"], bool(compiled)

    return run


def test_a_second_run_does_not_compile_and_an_edited_model_does(folder, run):
    assert [run(4), run(4), run(5), run(4)] == [("holds", True), ("holds", False), ("violated", True), ("holds", False)]


def test_another_version_of_llvm_compiles_again(folder, run, monkeypatch):
    run(4)
    monkeypatch.setattr(jit.llvmlite, "__version__", "0.0")
    assert run(4) == ("holds", True)


@pytest.mark.parametrize("damage", ["cut off", "a bit flipped", "empty", "another model's"])
def test_a_damaged_entry_is_replaced(folder, run, damage):
    run(4)
    [other] = folder.iterdir()
    run(5)
    [entry] = set(folder.iterdir()) - {other}
    whole = entry.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    damaged = {"cut off": whole[:-9], "a bit flipped": flipped, "empty": b"", "another model's": other.read_bytes()}
    entry.write_bytes(damaged[damage])
    assert [run(5), run(5)] == [("violated", True), ("violated", False)]


def test_an_entry_of_another_user_is_not_run(folder, run, monkeypatch):
    run(4)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert run(4) == ("holds", True)


@pytest.mark.parametrize("place", ["Off", f"{os.devnull}/cache"])
def test_without_a_folder_each_run_compiles(run, monkeypatch, tmp_path, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(code_cache.VARIABLE, place)
    assert [run(4), run(4)] == [("holds", True)] * 2


def test_only_its_own_oldest_entries_are_pruned(folder, run, monkeypatch):
    run(4)
    [entry] = folder.iterdir()
    os.utime(entry, (0, 0))
    (folder / "notes.txt").write_text("mine", encoding="utf-8")
    monkeypatch.setattr(code_cache, "MOST_BYTES", entry.stat().st_size * 3 // 2)
    assert [run(5), run(5)] == [("violated", True), ("violated", False)]
    assert not entry.exists() and (folder / "notes.txt").exists()


def test_processes_share_the_folder_and_generate_the_same_code(folder):
    command = [sys.executable, "-c", "from checker.cli.main import script; script()", "--spec=cache", "--depth=2"]
    runs = [
        subprocess.Popen(
            [*command, "--engine=explore"], stdout=subprocess.PIPE, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert len({process.communicate()[0] for process in runs}) == 1 and {process.returncode for process in runs} <= {
        0,
        1,
    }
    assert len(list(folder.iterdir())) == 1
