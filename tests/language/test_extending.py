"""From one file, a user changes a shipped model, and checks, replays and exports the result."""

import json
import re
import shutil
import threading
from pathlib import Path
from typing import Annotated

import pytest
from exporting import ARRIVE, ASSUME, FORGET, write_trace
from presentation.test_go_export import go

from checker import Change, ModelError, Range, Record, Spec, note, verify
from checker.language.system import System

A, B = Change("a"), Change("b")
HEAD = """from checker import Change, require
from model import scheduler_cache
from model.kubernetes import Node, Pod
from specs import cache as shipped
MINE = Change("mine")
spec = shipped.spec.extend("mine", changes=[MINE])
"""
NEVER_ASSUMED = """
@spec.always("never-assumed")
def never_assumed(world, pod: Pod) -> bool:
    return not world.cache.pods[pod].assumed
"""
NEVER_ASSUMED_GO = """
spec.go_code(never_assumed, '''
    if i := slices.IndexFunc(pods, func(pod string) bool { return entryOf(pod).assumed }); i >= 0 {
    \treturn fmt.Sprint(pods[i])
    }
    return ""
''', imports=["slices", "fmt"])
"""
GRAB = """
@spec.environment()
def grab(world, pod: Pod, node: Node, all_bound: bool) -> None:
    shipped.assume(world, pod, node, all_bound)
"""
GRAB_GO = """
spec.go_code(grab, '''
    pod := cache.GetPod(a["pod"]).DeepCopy()
    pod.Spec.NodeName = a["node"]
    cache.AssumePod(pod, a["all_bound"] == "true")
''')
"""
GRABBED = ("grab", ASSUME[1])
SMALL = ("--pods=1", "--nodes=1", "--engine=explore")


class Counter(Record):
    value: Annotated[int, Range(0, 20)]

    def raise_by(self, amount: int) -> None:
        self.value += amount


class World(Counter):
    def raise_by(self, amount: int) -> None:
        super().raise_by(amount)


def amount(world: World, base: int = 1) -> int:
    return base


def uncalled(world: World) -> None:
    pass


by_another_name = amount


def step(world: World) -> None:
    if world.value < 2:
        Counter.raise_by(world, by_another_name(world))


def counter():
    spec = Spec("counter", World)
    spec.action()(step)

    @spec.always("below-two")
    def below_two(world: World) -> bool:
        return world.value < 2

    return spec


def values(spec, *on):
    """Along the counterexample, which the lowered model found and CPython replayed."""
    [found] = verify(spec, with_changes=on, engine="explore").json["properties"]
    return [taken["state"]["value"] for taken in found["trace"]]


def layered():
    base = counter()
    spec = base.extend("mine", changes=[A, B])

    @spec.replace(amount, only_with=A)
    def more(world: World, base: int = 1) -> int:
        return amount(world, base) + 2

    @spec.replace(amount, only_with=B)
    def twice(world: World, base: int = 1) -> int:
        return sum(amount(world, base=base) for _ in range(2))

    return base, spec


def test_replacements_wrap_each_other_in_their_own_spec_while_they_are_on():
    code, (base, spec) = amount.__code__, layered()
    assert [values(spec, *on) for on in ([], [A], [B], [A, B])] == [[1, 2], [3], [2], [6]]
    assert values(base) == [1, 2]
    assert amount.__code__ is code


def test_another_thread_runs_the_original_meanwhile():
    spec, seen = layered()[1]._definition, []
    with System(spec, spec.configure(added=["a"])).config.activate():
        thread = threading.Thread(target=lambda: seen.append(amount(None)))
        thread.start()
        thread.join()
        assert [amount(None), *seen] == [3, 1]


def test_an_action_and_a_method_can_be_replaced():
    spec = counter().extend("mine", changes=[A, B])

    @spec.replace(step, only_with=A)
    def two_steps(world: World) -> None:
        note("twice")
        step(world)
        step(world)

    @spec.replace(Counter.raise_by, only_with=B)
    def raise_by(self: World, amount: int) -> None:
        self.value += 5 * amount

    assert (values(spec, A), values(spec, B)) == ([2], [5])


def test_a_function_with_a_closure_can_be_replaced():
    spec = counter().extend("mine", changes=[A])

    @spec.replace(World.raise_by, only_with=A)
    def raise_by(self: World, amount: int) -> None:
        World.raise_by(self, amount + 1)

    with spec._definition.configure(added=["a"]).activate():
        world = World()
        world.raise_by(1)
    world.raise_by(10)
    assert world.value == 12


def test_a_replacement_that_is_never_called_is_pointed_out():
    spec = layered()[1]
    spec.replace(uncalled, only_with=A)(step)
    notes = [" ".join(verify(spec, with_changes=[on], engine="explore").json["notes"]) for on in (A, B)]
    assert ["never calls uncalled" in text for text in notes] == [True, False]
    assert "never calls amount" not in notes[0]


def test_an_extension_has_more_state_and_a_start_and_revisions_of_its_own():
    class Larger(World):
        extra: bool

    base = layered()[1]

    @base.initial
    def one(world: World) -> None:
        world.value = 1

    spec = base.extend("larger", state=Larger, sizes={"more": 1}, revisions={"default": [A]})

    @spec.initial
    def then(world: Larger) -> None:
        world.extra = world.value == 1

    [found] = verify(spec, engine="explore", size={"more": 2}).json["properties"]
    assert [taken["state"] for taken in found["trace"]] == [{"value": 4, "extra": True}]
    assert values(base) == [2]


def write(tmp_path, *parts):
    (tmp_path / "mine.py").write_text("".join(parts))
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@spec.replace(scheduler_cache.drop, only_with=MINE)\ndef drop(e): pass", r"takes \(e\), .* takes \(entry\)"),
        ("@spec.replace(scheduler_cache.drop, only_with=MINE)\ndef drop(entry: Pod): pass", "`entry` is .*Pod here"),
        ("spec.replace(scheduler_cache.drop, only_with=Change('other'))", "mine has no change other"),
        ("spec.replace(scheduler_cache.Entry, only_with=MINE)", "'Entry' is not a function of a model"),
        ("spec.replace(require, only_with=MINE)", "'require' is not a function of a model"),
        ("spec.extend('x', changes=[Change('YUNIKORN-3355')])", "already has another change"),
        ("spec.extend('x', revisions={'main': [MINE]})", "has no revision 'main'"),
        ("spec.extend('x', state=scheduler_cache.Cache)", "must be a subclass"),
        ("spec.go_code(scheduler_cache.drop, 'return')", "not the function of an action or a property"),
        ("spec.go_code(shipped.forget, 'return', imports=['a\"b'])", "is not a Go import"),
        ("scheduler_cache.forget_pod = print", "changes model.shim.scheduler_cache.forget_pod"),
        ("setattr(scheduler_cache.Entry, 'copy', print)", "changes model.shim.scheduler_cache.Entry.copy"),
        ("scheduler_cache.drop.__code__ = require.__code__", "changes model.shim.scheduler_cache.drop"),
        ("shipped.PHASES[shipped.LivePhase.RUNNING] = None", "changes specs.cache.PHASES"),
    ],
)
def test_a_mistake_is_refused_at_its_line_and_leaves_nothing_behind(tmp_path, source, message):
    from model import scheduler_cache
    from specs.cache import PHASES

    def shipped():
        return scheduler_cache.forget_pod, scheduler_cache.drop.__code__, scheduler_cache.Entry.copy, dict(PHASES)

    before = shipped()
    with pytest.raises(ModelError, match=rf"mine\.py:7: .*{message}"):
        verify(write(tmp_path, HEAD, source))
    assert shipped() == before


def test_a_trace_of_an_amended_spec_needs_its_file(cli, tmp_path):
    file = write(tmp_path, "from model.kubernetes import Pod\nfrom specs.cache import spec\n", NEVER_ASSUMED)
    cli("--spec", file, *SMALL, "--depth=3", "--out", tmp_path)
    added, shipped = (tmp_path / f"cache.{name}.jsonl" for name in ("never-assumed", "unbound-unassigned"))
    unmarked = write_trace(tmp_path / "old.jsonl", ARRIVE, ASSUME, property="never-assumed")
    for trace in (added, shipped, unmarked):
        for command in (["replay"], ["export", "--to=mermaid"]):
            refused = cli(*command, trace)
            assert (refused.status, "--spec FILE" in refused.err) == (2, True)
        assert cli("replay", trace, "--spec", file).status == 1
    assert cli("replay", added, "--spec=cache").status == 2
    assert cli("replay", added, "--spec=cache", "--property=views-agree").status == 0


def test_a_trace_of_a_shipped_spec_names_no_file(cli, tmp_path):
    cli("--spec=cache", *SMALL, "--property=unbound-unassigned", "--out", tmp_path)
    assert "file" not in json.loads((tmp_path / "cache.unbound-unassigned.jsonl").read_text().splitlines()[0])


@pytest.mark.parametrize(
    ("parts", "unknown"),
    [
        ([NEVER_ASSUMED, GRAB, GRAB_GO], "the property never-assumed"),
        ([NEVER_ASSUMED, NEVER_ASSUMED_GO, GRAB], "the action grab"),
    ],
)
def test_no_go_test_is_written_for_what_the_binding_does_not_know(cli, tmp_path, parts, unknown):
    trace, out = write_trace(tmp_path / "trace", ARRIVE, GRABBED, spec="mine"), tmp_path / "a_test.go"
    refused = cli("export", trace, "--spec", write(tmp_path, HEAD, *parts), "--to=go", "--out", out)
    assert (refused.status, out.exists()) == (2, False)
    assert f"does not know {unknown}" in refused.err
    assert "spec.go_code(" in refused.err


def test_no_go_test_is_written_from_another_start(cli, tmp_path):
    file = write(tmp_path, HEAD, "@spec.initial\ndef no_nodes(world):\n    world.cache.nodes.clear()\n")
    refused = cli("conformance", "--spec", file, "--pods=1")
    assert (refused.status, "starts with another value of nodes" in refused.err) == (2, True)


def test_a_binding_that_takes_no_go_refuses_an_added_property(cli, tmp_path):
    source = "from specs.queue_add_child import spec\nspec = spec.extend('mine')\n"
    file = write(tmp_path, source, "@spec.step('still')\ndef still(before, after) -> bool:\n    return False\n")
    cli("--spec", file, "--property=still", "--engine=explore", "--out", tmp_path)
    refused = cli("export", tmp_path / "mine.still.jsonl", "--spec", file, "--to=go", "--out", tmp_path / "go")
    assert (refused.status, "does not know the property still" in refused.err) == (2, True)


def test_the_users_go_runs_in_the_tests_of_the_cache(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "go_stub", tmp_path, dirs_exist_ok=True)
    wrong = "@spec.replace(scheduler_cache.forget_pod, only_with=MINE)\ndef keep(cache, pod):\n    pass\n"
    file = write(tmp_path, HEAD, NEVER_ASSUMED, NEVER_ASSUMED_GO, GRAB, GRAB_GO, wrong)

    def written(name, *words):
        assert cli(*words, "--spec", file, "--out", tmp_path / "external" / f"{name}_test.go").status == 0
        return (tmp_path / "external" / f"{name}_test.go").read_text()

    def export(name, steps, *flags):
        return written(name, "export", write_trace(tmp_path / "trace", *steps, spec="mine"), "--to=go", *flags)

    export("grabbed", [ARRIVE, GRABBED])
    export("calm", [ARRIVE], "--property=never-assumed")
    written("walks", "conformance", "--pods=1", "--nodes=1")
    # The reference that a test compares with is not the user's model, if that is what breaks the property.
    reference = export("reference", [ARRIVE, ASSUME, FORGET], "--property=matches-reference", "--with=mine")
    assert reference.count("assumed=true") == 1
    printed = go(tmp_path, "go", "test", "-v", "./external", DEFECTIVE="1")[1]
    assert "never-assumed is violated for pod1 after step 2 (grab)" in printed
    assert "--- PASS: TestShimcheckNeverAssumed" in printed
    assert "--- PASS: TestShimcheckConformance" in printed


def test_the_users_go_is_put_in_the_tables_of_the_driver(cli, tmp_path):
    source = """
from model import api_server
from model.kubernetes import Pod
from specs.tasks import spec
spec = spec.extend("mine")
@spec.environment()
def make(world, pod: Pod, is_urgent: bool) -> None:
    api_server.create_pod(world, pod)
@spec.at_rest("calm")
def calm(world) -> bool:
    return True
"""
    trace = write_trace(tmp_path / "trace", ("make", {"pod": "pod1", "is_urgent": True}), spec="mine")
    words = ("export", trace, "--spec", write(tmp_path, source), "--property=calm", "--to=go", "--out", tmp_path)
    assert "does not know the action make" in cli(*words).err
    write(
        tmp_path, source, "spec.go_code(make, 'return true')\nspec.go_code(calm, 'return os.Args[0]', imports=['os'])"
    )
    assert cli(*words).status == 0
    [test] = tmp_path.glob("pkg/cache/shimcheck_mine_*")
    assert 'spec:    "tasks"' in test.read_text()  # by which the driver knows how long a step is
    for part in ('shimcheckActions["make"]', '["calm"] = shimcheckProperty{shimcheckAtRest', '"is_urgent": "true"'):
        assert part in test.read_text()
    assert go(tmp_path, "gofmt", "-l", test) == (0, "")


def test_the_pull_request_job_passes_its_change_and_fails_a_wrong_one(cli, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "pull-requests.md").read_text(encoding="utf-8")
    [source] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    [command] = re.findall(r"- run: check (.*) > ", page)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shimcheck").mkdir()
    wrong = source.replace("    return", "    update.node_name = None\n    return")
    for text, status in ((source, 0), (wrong, 1)):
        (tmp_path / "shimcheck" / "change.py").write_text(text)
        done = cli(*command.split(), *SMALL)
        assert (done.status, "<failure" in done.out) == (status, bool(status))
