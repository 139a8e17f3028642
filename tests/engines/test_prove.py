"""`check prove`: what it proves, what it must not prove, and how it falls back."""

import itertools
import time
from types import SimpleNamespace

import pytest
from random_models import HEADER, Missing, Writer, system_of, write_spec
from reference_search import search
from seeding import lengths
from solvers import assert_confirmed
from yunikorn.test_cache_spec import SHORTEST

from checker.engines.smt import watch
from checker.engines.smt.solver import Answer, Solver
from checker.results.verdicts import Verdict
from checker.runs import proving
from checker.runs.checking import check
from checker.runs.exploring import Engine, Options

# Those of the first seeds for which something is proven, and quickly.
SEEDS = [8, 10, 11, 12, 14, 20, 25, 26, 28, 29, 30, 34, 35, 37, 41, 42, 43, 44]
UNBROKEN = {Verdict.HOLDS, Verdict.HOLDS_TO_DEPTH}
TASKS = [
    "no-phantom-allocation",
    "one-allocation-per-pod",
    "bound-task-is-bound",
    "allocation-is-real",
    "no-leftover-assumption",
]


def verdicts(run):
    return {entry["name"]: entry["verdict"] for entry in run["properties"]}


@pytest.mark.parametrize("configuration", SHORTEST)
@pytest.mark.slow_after(1)
def test_each_cache_property_is_proven_or_violated(cli, tmp_path, configuration):
    result = cli("prove", "--spec=cache", *configuration.split(), "--format=json", "--out", tmp_path)
    [run], broken = result.json["runs"], SHORTEST[configuration]
    assert lengths(run) == broken
    assert list(verdicts(run).values()).count("proven") == 9 - len(broken)
    assert (result.status, run["hand_written_lemmas"], len(run["satisfiable"])) == (int(bool(broken)), 0, 7)
    assert len(list(tmp_path.glob("*.jsonl"))) == len(broken)
    assert_confirmed(tmp_path / "cache.smt2")


@pytest.mark.slow
def test_the_tasks_properties_are_proven_on_fixed(cli, tmp_path):
    chosen = [f"--property={name}" for name in TASKS]
    result = cli("prove", "--spec=tasks", "--revision=fixed", *chosen, "--format=json", "--out", tmp_path)
    assert (result.status, verdicts(result.json["runs"][0])) == (0, dict.fromkeys(TASKS, "proven"))
    assert_confirmed(tmp_path / "tasks.smt2")


def model(fields, body):
    world = "".join(f"    {line}\n" for line in fields.split("; "))
    sizes = {"pods": 2, "nodes": 1, "budget": 1}
    return f'{HEADER}\nclass World(Record):\n{world}\nspec = Spec("made", World, sizes={sizes})\n{body}'


JOIN = """
@spec.action()
def join(w: World, p: Pod):
    w.ready.add(p)
"""
TRIO = model(
    "ready: set[Pod]",
    JOIN
    + """
@spec.always("claim")
def claim(w: World, p: Pod, q: Pod, r: Pod):
    return p is q or q is r or p is r or not (p in w.ready and q in w.ready and r in w.ready)
""",
)
BUDGET = model(
    'spent: Annotated[int, Range(0, "budget", blocks=True)]',
    """
@spec.action()
def spend(w: World):
    w.spent += 1

@spec.always("claim")
def claim(w: World):
    return w.spent < 2
""",
)
# Each turn of the loop decides for itself, and two turns must not be taken for one.
TWO_TURNS = model(
    "ready: set[Pod]; some: bool; other: bool",
    JOIN
    + """
@spec.action()
def look(w: World, p: Pod):
    w.some = w.other = False
    for q in Pod:
        if q is not p and q in w.ready:
            w.some = True
        if q is not p and q not in w.ready:
            w.other = True

@spec.always("claim")
def claim(w: World):
    return not (w.some and w.other)
""",
)
AT_REST = model(
    "ready: set[Pod]",
    """
@spec.action()
def join(w: World, p: Pod):
    require(p not in w.ready and not any(a is not b and a in w.ready and b in w.ready for a in Pod for b in Pod))
    w.ready.add(p)

@spec.at_rest("claim")
def claim(w: World, p: Pod):
    return p in w.ready
""",
)
# Nothing but the other members' absence from `waiting` keeps them out.
MUTEX = model(
    "waiting: set[Pod]; inside: set[Pod]; locked: bool",
    """
@spec.action()
def lock(w: World, p: Pod):
    require(not w.locked)
    w.locked = True
    w.waiting.add(p)

@spec.action()
def enter(w: World, p: Pod):
    require(p in w.waiting)
    w.waiting.remove(p)
    w.inside.add(p)

@spec.action()
def leave(w: World, p: Pod):
    require(p in w.inside)
    w.inside.remove(p)
    w.locked = False

@spec.always("claim")
def claim(w: World, p: Pod, q: Pod):
    return p is q or p not in w.inside or q not in w.inside
""",
)
# The lemma that this needs is arithmetic, which is never guessed. It has no sorts.
PAIR = model(
    "a: Annotated[int, Range(0, 40, blocks=True)]; b: Annotated[int, Range(0, 80, blocks=True)]",
    """
@spec.action()
def grow(w: World):
    w.a += 1
    w.b += 2

@spec.always("claim")
def claim(w: World):
    return w.a != 30 or w.b == 60
""",
)
LEMMA = """
@spec.lemma("help")
def helps(w: World):
    return {}
"""
ODD_WORDS = '''
@spec.always("{}")
def wordy(w: World, p: Pod):
    """Größe \u2028 日本 | ; \\r(assert false)
    (assert false)

    (check-sat)
    """
    return p not in w.inside or w.locked
'''
# `exists` for the loop ends up inside itself, since the index reads what the loop wrote.
READ_TWICE = model(
    "ready: set[Pod]; peer: dict[Pod, Pod | None]; ok: bool = True",
    JOIN
    + """
@spec.action()
def point(w: World, p: Pod, target: Pod):
    for q in Pod:
        if q in w.ready:
            w.peer[p] = target
    w.ok = w.peer[w.peer[target] or p] is not None or not any(q in w.ready for q in Pod) or w.peer[target] is not None

@spec.always("claim")
def claim(w: World):
    return w.ok
""",
)
# Neither Node nor Color is part of the state.
UNSTORED = model(
    "on: bool",
    """
@spec.action()
def turn(w: World):
    w.on = any(node is node for node in Node)

@spec.step("claim")
def claim(old: World, w: World, color: Color):
    return w.on and NEXT[color] is not color
""",
)


@pytest.fixture
def prove(cli, tmp_path):
    """The JSON run of a spec's text. A certificate goes to made.smt2."""

    def run(text, *words):
        result = cli("prove", "--spec", write_spec(tmp_path, text), "--format=json", "--out", tmp_path, *words)
        assert result.status != 2, result.err
        return result.json["runs"][0]

    return run


@pytest.mark.parametrize(
    ("text", "larger"),
    [(TRIO, "--pods=3"), (TWO_TURNS, "--pods=3"), (AT_REST, "--pods=3"), (BUDGET, "--size=budget=2")],
    ids=["trio", "two turns", "at rest", "budget"],
)
def test_what_is_false_only_at_a_larger_size_is_not_proven(prove, tmp_path, text, larger):
    [entry] = prove(text)["properties"]
    assert entry["verdict"] == "holds"
    assert "no proof for every size" in entry["reason"]
    assert entry["failed_induction"]["possibly_unreachable"]
    assert verdicts(prove(text, larger)) == {"claim": "violated"}
    assert not list(tmp_path.glob("*.smt2"))


def test_a_failed_induction_is_shown(cli, tmp_path):
    shown = " ".join(cli("prove", "--spec", write_spec(tmp_path, TRIO)).out.split())
    for words in ("join(", "possibly unreachable", "ready[pod3]"):
        assert words in shown


def test_a_failed_induction_is_inconclusive_if_the_search_leaves_a_bound(prove):
    [entry] = prove(BUDGET.replace(", blocks=True", ""))["properties"]
    assert (entry["verdict"], entry["failed_induction"]["action"]) == ("inconclusive", "spend")


def test_an_error_at_a_larger_size_stops_the_proof(prove):
    text = BUDGET.replace("w.spent < 2", "w.spent >= 0").replace("+= 1", "+= 1\n    assert w.spent < 3")
    [entry] = prove(text)["properties"]
    assert entry["verdict"] == "holds"
    assert "may raise an error" in entry["reason"]


@pytest.mark.parametrize(
    ("statement", "why"),
    [
        ("w.on = len(w.ready) > 2", "counts members"),
        ("w.on = len(Pod) > 2", "the number of pods"),
        ("for p in Pod:\n        w.on = w.on and p in w.ready", "not interchangeable"),
        ('for _ in range(size("budget")):\n        w.on = False', "the length of a loop"),
    ],
)
def test_it_falls_back_and_says_why(prove, statement, why):
    body = f'@spec.action()\ndef act(w: World):\n    {statement}\n@spec.always("claim")\ndef claim(w: World):\n'
    [entry] = prove(model("ready: set[Pod]; on: bool", f"{JOIN}{body}    return not w.on\n"))["properties"]
    assert entry["verdict"] == "holds"
    assert why in entry["reason"]


def test_mutual_exclusion_gets_lemmas_about_two_members(prove, tmp_path):
    run = prove(MUTEX)
    assert verdicts(run) == {"claim": "proven"}
    assert any("pod2" in lemma for lemma in run["lemmas"])
    assert_confirmed(tmp_path / "made.smt2")


def test_a_true_lemma_completes_a_proof(prove, tmp_path):
    assert verdicts(prove(PAIR)) == {"claim": "holds"}
    run = prove(PAIR + LEMMA.format("w.b == 2 * w.a"))
    assert (verdicts(run), run["hand_written_lemmas"]) == ({"claim": "proven"}, 1)
    assert_confirmed(tmp_path / "made.smt2")


@pytest.mark.parametrize(("lemma", "note"), [("w.spent < 1", "is false"), ("w.spent < 2", "could not be proven")])
def test_a_false_lemma_is_not_used(prove, lemma, note):
    run = prove(BUDGET + LEMMA.format(lemma))
    assert (verdicts(run), run["hand_written_lemmas"]) == ({"claim": "holds"}, 0)
    assert f"The lemma help {note}, so it was not used." in run["notes"]


def test_an_action_that_is_never_enabled_is_named(prove, tmp_path):
    never = "@spec.action()\ndef never(w: World, p: Pod):\n    require(p in w.inside and not w.locked)\n"
    run = prove(MUTEX + never)
    assert (verdicts(run), run["satisfiable"]) == ({"claim": "proven"}, ["lock", "enter", "leave"])
    assert "never is never enabled, at any size." in run["notes"]
    assert_confirmed(tmp_path / "made.smt2")


@pytest.mark.parametrize(
    "text",
    [MUTEX + ODD_WORDS.format("wordy"), MUTEX + ODD_WORDS.format("claim.next"), READ_TWICE, UNSTORED],
    ids=["docstring", "name", "read twice", "unstored"],
)
def test_odd_models_get_a_valid_certificate(prove, tmp_path, text):
    assert set(verdicts(prove(text)).values()) == {"proven"}
    certificate = tmp_path / "made.smt2"
    assert "(assert false)" not in certificate.read_text().splitlines()
    assert_confirmed(certificate)


def test_a_time_limit_in_the_search_is_inconclusive(cli):
    result = cli("prove", "--spec=cache", "--revision=fixed", "--timeout=0.001", "--format=json")
    assert (result.status, set(verdicts(result.json["runs"][0]).values())) == (3, {"inconclusive"})


def test_a_time_limit_in_the_proof_is_inconclusive(cli, tmp_path, monkeypatch):
    late = SimpleNamespace(monotonic=lambda: time.monotonic() + 7200)
    for module in (watch, proving):
        monkeypatch.setattr(module, "time", late)
    result = cli("prove", "--spec", write_spec(tmp_path, MUTEX), "--timeout=3600", "--format=json")
    [entry] = result.json["runs"][0]["properties"]
    assert (result.status, entry["verdict"]) == (3, "inconclusive")
    assert "during the proof" in entry["reason"]


@pytest.mark.parametrize("answered", [0, 1, 3])
def test_unknown_is_never_taken_for_unsat(prove, monkeypatch, answered):
    real, calls = Solver.check, itertools.count()
    monkeypatch.setattr(Solver, "check", lambda *a, **k: real(*a, **k) if next(calls) < answered else Answer.UNKNOWN)
    [entry] = prove(MUTEX)["properties"]
    assert entry["verdict"] == "holds"
    assert "z3 could not decide" in entry["reason"]


def test_a_counterexample_that_cannot_be_read_is_no_proof(prove, monkeypatch):
    monkeypatch.setattr(Solver, "values", lambda *_: [])
    assert verdicts(prove(TRIO)) == {"claim": "holds"}


class Provable(Writer):
    """Avoids what makes the prover fall back: counting members, and queues as long as a budget."""

    def __init__(self, seed):
        super().__init__(seed, wide=False, raising=False)
        self.orderly = True
        self.fields.pop("mail", None)

    def one_of(self, templates, scope, depth):
        return super().one_of([t for t in templates if not t.startswith(("len(Pod", "len(<@set[Pod"))], scope, depth)

    def comprehension(self, kind, scope, depth):
        if kind == "int":
            raise Missing
        return super().comprehension(kind, scope, depth)


def provable_source(seed):
    writer = Provable(seed)
    while True:
        try:
            return writer.text()
        except Missing:
            writer.helpers.clear()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow_after(4)
def test_what_is_proven_of_a_random_model_holds_at_other_sizes(tmp_path, seed):
    text = provable_source(seed)
    run = proving.prove(system_of(tmp_path, text, pods=2, nodes=1, budget=1), Options())
    proven = {outcome.property.name for outcome in run.outcomes if outcome.verdict is Verdict.PROVEN}
    assert proven
    for pods, nodes, budget in [(1, 3, 0), (3, 2, 3)]:
        system = system_of(tmp_path, text, pods=pods, nodes=nodes, budget=budget)
        found = search(system, max_states=30)
        assert not (found.raises or found.leaves_bound or proven & found.lengths.keys())
        outcomes = check(system, Options(5, Engine.EXPLORE)).outcomes
        assert {known.verdict for known in outcomes if known.property.name in proven} <= UNBROKEN
    (tmp_path / "random.smt2").write_text(run.induction.certificate)
    assert_confirmed(tmp_path / "random.smt2")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow_after(1)
def test_what_is_proven_of_a_random_model_within_bounds_holds_at_other_sizes(tmp_path, seed):
    text = provable_source(seed)
    run = proving.prove(system_of(tmp_path, text, pods=1, nodes=1, budget=1), Options(), within_bounds=True)
    proven = {outcome.property.name for outcome in run.outcomes if outcome.verdict is Verdict.PROVEN}
    outcomes = check(system_of(tmp_path, text, pods=3, nodes=2, budget=3), Options(5, Engine.EXPLORE)).outcomes
    assert Verdict.VIOLATED not in {known.verdict for known in outcomes if known.property.name in proven}
    if proven:
        (tmp_path / "random.smt2").write_text(run.induction.certificate)
        assert_confirmed(tmp_path / "random.smt2")
