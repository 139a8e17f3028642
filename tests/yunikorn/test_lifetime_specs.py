"""The specs `applications`, `restart` and `gang`: verdicts, options and past fixes, as their pages give them."""

import re
from pathlib import Path

import pytest

from specs import gang

PAGES = Path(__file__).parents[2] / "docs" / "specs"
OPTIONS = re.findall(r"^\| `(--with [^`]*)` \|", (PAGES / "gang.md").read_text(encoding="utf-8"), re.M)
VIOLATED = {
    "applications": {"no-crash", "completed-is-empty", "no-leaked-application", "pod-is-bound-or-failed"},
    "restart": {"usage-is-rebuilt", "running-pod-survives", "quota-holds-across-restart", "no-needless-placeholder"},
    "gang": {"completed-is-empty", "gang-starts-whole", "no-leaked-room", "gang-settles"},
}


def test_a_restart_fails_a_running_hard_gang_on_master(violations):
    flags = "--revision master --with force-if-any-bound --size events=0 --depth 12 --property running-pod-survives"
    [found] = violations(flags, "restart").values()
    assert (found["finding"], found["start"]["args"]["gang"]) == ("49", "Hard, past its timeout")


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["v1.9.0", "master"])
@pytest.mark.parametrize("spec", VIOLATED)
def test_each_violation_is_a_known_finding(violations, spec, revision):
    assert violations(f"--revision {revision}", spec).keys() == VIOLATED[spec]
    assert violations(f"--revision {revision} --only-new", spec) == {}


def test_a_size_without_a_real_pod_is_refused(cli):
    assert cli("--spec=applications", "--size=members=2", "--engine=explore").status == 2


CONFIGURATIONS = [
    *((spec, "") for spec in VIOLATED),
    ("applications", "--with app-removal"),
    ("restart", "--size members=2"),
    *(("gang", flags) for flags in OPTIONS),
]


def test_the_page_names_every_option():

    assert set(re.findall(r"--with (\S+)", " ".join(OPTIONS))) == {change.name for change in gang.OPTIONS}


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "flags"), CONFIGURATIONS)
def test_everything_holds_on_fixed(violations, spec, flags):
    assert violations(f"--revision fixed {flags}", spec) == {}


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "flags"), [row for row in CONFIGURATIONS if row[1]])
def test_an_option_shows_only_known_findings(violations, spec, flags):
    assert violations(f"--revision v1.9.0 --only-new {flags}", spec) == {}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("spec", "flags", "names", "action"),
    [
        ("applications", "--without YUNIKORN-573 --with app-removal", {"no-stray-timer"}, "remove_application"),
        ("applications", "--without YUNIKORN-3089", {"no-leaked-application"}, "finish_pod"),
        ("restart", "--without YUNIKORN-1597", {"reserved-gang-runs"}, "count_placeholders"),
        ("restart", "--without YUNIKORN-2772", {"order-survives-restart"}, "tick"),
        ("restart", "--without YUNIKORN-3228", {"excess-has-a-deadline"}, "core_request"),
        ("restart", "--without YUNIKORN-3317", {"usage-is-rebuilt"}, "bind_foreign_pod"),
        ("restart", "--without YUNIKORN-3332", {"no-needless-placeholder"}, "create_placeholder"),
        ("gang", "--without YUNIKORN-528", {"no-crash"}, "report_terminated"),
        ("gang", "--without YUNIKORN-1900", {"completed-is-empty"}, "swap"),
        ("gang", "--without YUNIKORN-2926", {"placeholder-counts-add-up", "gang-settles"}, "time_passes"),
        ("gang", "--without YUNIKORN-2953", {"placeholder-counts-add-up"}, "placeholder_timeout"),
    ],
)
def test_a_past_fix_is_rediscovered(violations, spec, flags, names, action):
    violated = violations(f"--revision master --only-new {flags}", spec)
    assert violated.keys() == names
    assert all(action in [step["action"] for step in found["trace"]] for found in violated.values())
