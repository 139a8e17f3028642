"""`--checkpoint`: a search that resumes gives the same answer, and no state of the folder gives a wrong one."""

import errno
import json
import shutil
from pathlib import Path

import pytest
from spread_search import PROGRESS, SPEC, answer

from checker.engines.checkpoints import files, search
from checker.engines.native.search import Search
from checker.engines.native.visited import Visited

RELEASED = Path(__file__).parents[1] / "data" / "released" / "checkpoint"


@pytest.fixture
def spec(tmp_path):
    (file := tmp_path / "laps.py").write_text(SPEC, encoding="utf-8")
    return file


@pytest.fixture
def check(cli, spec):
    return lambda *words: cli("--spec", spec, "--engine=explore", "--format=json", *words)


@pytest.fixture
def saving(check, tmp_path):
    return lambda *words: check("--checkpoint", tmp_path / "saved", *words)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "saved" / "laps"


def resumed_at(output):
    return output.json["runs"][0].get("resumed_at_depth")


@pytest.mark.parametrize("flag", ["--workers=2", "--no-symmetry", "--first"])
def test_it_resumes_deeper_and_shallower_with_the_same_answer(check, saving, flag):
    outputs = [saving(flag, *depth) for depth in (["--depth=2"], ["--depth=16"], [], ["--depth=5"])]
    assert list(map(answer, outputs)) == [
        answer(check(flag, *d)) for d in (["--depth=2"], ["--depth=16"], [], ["--depth=5"])
    ]
    assert list(map(resumed_at, outputs)) == ([None, 2, 4, 4] if flag == "--first" else [None, 2, 16, 5])


def test_a_saved_level_is_not_expanded_again(saving, monkeypatch):
    levels = len(saving().json["runs"][0]["states_by_depth"])
    expanded, real = [], Search._expand
    monkeypatch.setattr(
        Search, "_expand", lambda self, *rest: expanded.append(self.covered_depth + 1) or real(self, *rest)
    )
    assert resumed_at(saving()) == levels - 1 and expanded == [levels - 1]


def test_progress_and_reductions_resume_too(spec, check, saving, tmp_path):
    reduced = ["--reduce", "--checkpoint", tmp_path / "reduced"]
    assert answer(check(*reduced)) == answer(check(*reduced)) == answer(check("--reduce"))
    spec.write_text(SPEC + PROGRESS, encoding="utf-8")
    saving("--depth=9")
    assert answer(saving()) == answer(check())


@pytest.mark.parametrize("stop", [KeyboardInterrupt, MemoryError])
def test_a_search_that_is_stopped_within_a_level_resumes(check, saving, monkeypatch, stop):
    def stop_late(visited, wanted=0):
        if visited.count > 100:
            raise stop

    with monkeypatch.context() as patch:
        patch.setattr(Visited, "check_memory", stop_late)
        stopped = saving()
    assert stopped.status in (1, 130) and not stopped.json["runs"][0]["complete"]
    resumed = saving()
    assert resumed_at(resumed) == stopped.json["runs"][0]["covered_depth"] + 1 and answer(resumed) == answer(check())


def test_a_full_disk_ends_the_checkpoint_and_not_the_search(check, saving, monkeypatch):
    def fill(path, blocks, words):
        if "000007" in path.name:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        return files.write_part(path, blocks, words)

    with monkeypatch.context() as patch:
        patch.setattr(search, "write_part", fill)
        full = saving()
    assert "ends at depth 6" in full.out and "No space left" in full.out
    resumed = saving()
    assert resumed_at(resumed) == 6 and answer(full) == answer(resumed) == answer(check())


DAMAGE = {
    "states cut off": ("0.states", lambda data: data[:-8]),
    "a bit of a state": ("0.states", lambda data: bytes([data[0] ^ 1]) + data[1:]),
    "states missing": ("0.states", None),
    "record cut off": ("json", lambda data: data[:50]),
    "record missing": ("json", None),
    "a violation dropped": ("json", lambda data: json.dumps(json.loads(data) | {"firsts": {}}).encode()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_level_is_named_and_searched_again(saving, folder, damage):
    whole = saving()
    ending, change = DAMAGE[damage]
    file = folder / f"level-000004.{ending}"
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    resumed = saving()
    assert resumed_at(resumed) == 3 and file.name in resumed.out and answer(resumed) == answer(whole)
    assert resumed_at(saving()) > 4


def test_a_record_saved_by_an_editor_is_the_same(saving, folder):
    saving("--depth=5")
    record = folder / "level-000002.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert resumed_at(saving()) == 5


@pytest.mark.parametrize("flag", ["--size=steps=5", "--property=late", "--no-symmetry", "--reduce", "an edit"])
def test_another_model_is_refused_by_name_and_nothing_is_lost(saving, spec, folder, flag):
    saving("--depth=5")
    kept = {file: file.read_bytes() for file in folder.iterdir()}
    spec.write_text(SPEC.replace("w.laps < 3)", "w.laps < 2)") if flag == "an edit" else SPEC, encoding="utf-8")
    refused = saving(*[flag] * (flag != "an edit"))
    assert refused.status == 2 and f"{folder} is of another model" in refused.err
    assert kept == {file: file.read_bytes() for file in folder.iterdir()}


LOOP = """
class Guest(Sort, size="guests"): ...

@spec.always("roomy")
def roomy(w: World) -> bool:
    seats = w.laps
    for _ in Guest:
        seats += 1
    return seats < 6
"""


def test_a_size_that_only_a_loop_uses_is_part_of_the_model(saving, spec):
    spec.write_text(SPEC.replace('"steps": 4', '"steps": 4, "guests": 2') + LOOP, encoding="utf-8")
    assert saving("--property=roomy").status == 0
    refused = saving("--property=roomy", "--size=guests=3")
    assert refused.status == 2 and "is of another model" in refused.err


WATCHING = """
from checker import Change

@spec.action(only_with=Change("resting", "Workers rest."))
def rest(w: World) -> None:
    w.blink = False

@spec.step("still", on=rest)
def still(before: World, after: World) -> bool:
    return before.laps == after.laps
"""


def test_to_watch_an_absent_action_is_not_to_watch_all(saving, spec):
    spec.write_text(SPEC + WATCHING, encoding="utf-8")
    assert saving("--property=still").status == 0
    spec.write_text(SPEC + WATCHING.replace(", on=rest", ""), encoding="utf-8")
    refused = saving("--property=still")
    assert refused.status == 2 and "is of another model" in refused.err


def test_a_comment_changes_nothing(saving, spec):
    saving("--depth=5")
    spec.write_text(f"# Laps.\n\n{SPEC}", encoding="utf-8")
    assert resumed_at(saving()) == 5


def test_a_later_format_a_folder_in_use_and_a_file_are_refused(check, saving, folder, spec):
    saving("--depth=2")
    other = files.Checkpoint(folder.parent / "busy" / "laps", "", "")
    assert "another run is using" in check("--checkpoint", other.folder.parent).err
    other.close()
    assert "cannot use the checkpoint" in check("--checkpoint", spec).err
    (folder / "level-000002.json").write_text('{"format": 2}', encoding="utf-8")
    assert "has checkpoint format 2" in saving().err


def test_a_checkpoint_of_format_1_resumes(cli, tmp_path):
    """If a change of the lowering, the layout or the canonical form fails this, it needs a migration."""
    shutil.copytree(RELEASED, tmp_path / "saved")
    words = ["--spec", RELEASED / "laps.py", "--engine=explore", "--format=json"]
    resumed = cli(*words, "--checkpoint", tmp_path / "saved")
    assert answer(resumed) == answer(cli(*words)) and resumed_at(resumed) == 6
