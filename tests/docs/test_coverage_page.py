"""docs/coverage.md is what the checker writes today, and the models name only Go code that exists."""

from pathlib import Path

import pytest
from seeding import ROOT

from checker.correspondence import names
from checker.correspondence.atlas import Atlas
from checker.correspondence.links import candidates, files_meant
from checker.correspondence.reach import Reach
from checker.ir import calls
from checker.ir.lower import lower
from checker.language.system import System
from checker.loading import selection
from specs.findings import FINDINGS


@pytest.fixture(scope="module")
def atlas():
    return Atlas([selection.load_installed(name) for name in selection.installed_names()])


def wrong_names(atlas):
    """Those that the table lacks, or has more than once."""
    wrong = {(link.name, link.code.name) for link in atlas.links if link.name and len(link.targets) != 1}
    named = {link.files for link in atlas.links}
    return wrong | {paths for paths in named if len(files_meant(paths, atlas.table)) != len(paths)}


def test_the_page_is_current(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("docs", "--coverage", "--out", "docs/").status == 0
    is_current = Path("docs/coverage.md").read_bytes() == (ROOT / "docs/coverage.md").read_bytes()
    assert is_current, "Run: check docs --coverage --out docs/"


def test_each_name_in_a_model_is_one_function_of_the_table(atlas):
    assert wrong_names(atlas) == set(), "Correct the name, or put its package before it. See specs/go_functions.toml."


@pytest.mark.parametrize(
    ("docstring", "label"),
    [
        ("Context.AddPods.", ""),
        ("Contxt.AddPod.", ""),
        ("The end of Context.AddPods.", ""),
        ("", "Context.AddPod, DeletePods"),
        ("", "Application.String"),
        ("In pkg/cache/contxt.go.", ""),
    ],
)
def test_a_wrong_name_is_noticed(tmp_path, docstring, label):
    path = tmp_path / "mine.py"
    path.write_text(
        "from specs.cache import World, spec as shipped\nspec = shipped.extend('mine')\n"
        f"@spec.action(go={label!r})\ndef look(world: World): {docstring!r}\n"
    )
    assert len(wrong_names(Atlas(selection.load(str(path))))) == 1


def test_each_name_in_a_finding_is_in_its_file(atlas):
    for place in (place for finding in FINDINGS.values() for place in finding.go):
        [file] = files_meant(names.files_in(place), atlas.table)
        for name in names.in_label(place):
            assert file in [found.file for found in candidates(name.text, name.word, atlas.table)], place


def test_every_size_is_explained(atlas):
    for spec in atlas.specs.values():
        assert spec.size_summaries.keys() == spec.sizes.keys(), f"Explain those of {spec.name} in specs/sizes.py."


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("name", ["cache", "tasks", "shim", "accounting", "preemption", "applications", "gang"])
def test_reading_the_source_finds_every_function_that_the_lowering_does(atlas, monkeypatch, name):
    spec, lowered, definition_of = atlas.specs[name], set(), calls.definition_of
    monkeypatch.setattr(calls, "definition_of", lambda function: lowered.add(function) or definition_of(function))
    lower(System(spec, spec.configure("master")))

    def of_models(functions):
        written = (function for function in functions if function.__module__.startswith("model."))
        return {(function.__module__, function.__qualname__) for function in written if function.__name__ != "__str__"}

    assert len(of_models(lowered)) > 5
    assert of_models(lowered) - of_models(Reach(spec).functions) == set()
