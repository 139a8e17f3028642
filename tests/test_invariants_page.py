"""docs/invariants.md is what the checker writes today. One test for each spec, so that they can run side by side."""

import re
from pathlib import Path

import pytest

from checker.presentation import pages
from checker.results.selection import installed_names, load

PAGE = Path(__file__).parent.parent / "docs" / "invariants.md"
COMMAND = "check docs --all --out docs/invariants.md"
STALE = f"docs/invariants.md is out of date. Run: {COMMAND}"
LIFECYCLES = "Lifecycles"


def split(text, marks):
    """The text before the first heading of a level, and the text under each."""
    head, *parts = re.split(rf"^{marks} (.*)\n", text, flags=re.MULTILINE)
    return head.strip(), {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


SLOW = ("tasks", "shim", "task-fsm-lock", "event-system")


@pytest.fixture
def page():
    assert PAGE.exists(), STALE
    return split(PAGE.read_text(encoding="utf-8"), "##")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in installed_names()]
)
def test_the_section_of_a_spec(cli, page, name):
    result = cli("docs", "--spec", name)
    assert result.status == 0, result.err
    (_, fresh), (_, kept) = split(result.out, "##"), page
    assert kept.get(f"`{name}`") == fresh[f"`{name}`"], STALE
    (lead, diagrams), (kept_lead, kept_diagrams) = (split(part.get(LIFECYCLES, ""), "###") for part in (fresh, kept))
    if diagrams:
        assert kept_lead == lead, STALE
        assert {title: kept_diagrams.get(title) for title in diagrams} == diagrams, STALE


def test_the_head_gives_the_command(page):
    assert COMMAND in page[0], STALE
    assert page[0] == pages.invariants_page([], COMMAND).strip(), STALE


def test_it_has_each_spec_and_lifecycle_and_nothing_else(page):
    specs = [spec for name in installed_names() for spec in load(name)]
    machines = dict.fromkeys(lifecycle._machine for spec in specs for lifecycle in spec.lifecycles)
    assert list(page[1]) == [*(f"`{spec.name}`" for spec in specs), LIFECYCLES], STALE
    assert list(split(page[1][LIFECYCLES], "###")[1]) == [f"`{machine.__name__}`" for machine in machines], STALE
