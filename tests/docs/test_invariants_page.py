"""docs/invariants.md and docs/invariants/ are what the checker writes today."""

import shutil
from pathlib import Path

import pytest

from checker.loading.selection import installed_names
from checker.presentation import pages

DOCS = Path(__file__).parents[2] / "docs"
QUICK = ("queue-rlock", "pod-status-race")


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in installed_names()]
)
def test_the_page_of_a_spec(cli, tmp_path, monkeypatch, name):
    page, stale = Path("invariants", f"{name}.md"), f"Run: check docs --spec {name} --out docs/"
    assert (DOCS / page).exists(), stale
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    shutil.copy(DOCS / "findings.md", "docs")
    result = cli("docs", "--spec", name, "--out", "docs/")
    assert result.status == 0, result.err
    assert read(DOCS / page) == read("docs" / page), stale


def test_each_spec_has_a_page_and_the_index_lists_them():
    kept, stale = list((DOCS / "invariants").iterdir()), "Run: check docs --all --out docs/"
    assert sorted(page.stem for page in kept) == installed_names(), stale
    index = read(DOCS / "invariants.md")
    assert index == pages.index_page(map(read, kept)), stale
    assert all(f"(invariants/{page.name})" in index for page in kept)
