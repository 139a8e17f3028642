"""A certificate is readable, and a solver rejects it once the model or the proof in it is broken."""

import re

import pytest
from solvers import SOLVERS, answers, assert_confirmed

from checker.engines.proof.session import Session
from checker.loading.selection import Selection, configure, load
from checker.runs.exploring import Options
from checker.runs.proving import prove


@pytest.fixture(scope="module")
def certificate():
    [system], _ = configure(load("cache"), Selection("fixed"))
    return prove(system, Options()).induction.certificate


def redefined(text, name, body):
    """Gives another body to each definition whose name matches."""
    pattern = rf"^(\(define-fun {name} \((?:\([^()]*\) ?)*\) \S+)\s.*(?:\n .*)*"
    text, count = re.subn(pattern, rf"\1 {body})", text, flags=re.MULTILINE)
    assert count
    return text


def saved(folder, text):
    (folder / "cache.smt2").write_text(text)
    return folder / "cache.smt2"


def assert_rejected(solver, path):
    """cvc5 does not claim `sat` where there is a quantifier."""
    others = set(answers(solver, path)) - {"unsat"}
    assert others
    assert others <= ({"sat"} if solver == "z3" else {"sat", "unknown"})


@pytest.mark.parametrize("solver", SOLVERS)
def test_it_is_confirmed(certificate, tmp_path, solver):
    assert_confirmed(saved(tmp_path, certificate), [solver])


@pytest.mark.parametrize("solver", SOLVERS)
def test_it_fails_if_forget_keeps_the_assignment(certificate, tmp_path, solver):
    head, title, rest = certificate.partition("; ---- The action forget. ----")
    section, title2, tail = rest.partition("; ----")
    section = redefined(section, r"next\.pods\.assigned", "(now.pods.assigned ?pod)")
    assert_rejected(solver, saved(tmp_path, head + title + section + title2 + tail))


@pytest.mark.parametrize("solver", SOLVERS)
def test_it_fails_without_a_lemma(certificate, tmp_path, solver):
    weakened = redefined(certificate, r"lemma\.1(?:/next)?", "true")
    assert_rejected(solver, saved(tmp_path, weakened))


def test_the_assumptions_of_every_section_are_satisfiable(certificate, tmp_path):
    probed = certificate.replace("; No counterexample", "(check-sat)\n; No counterexample")
    found = answers("z3", saved(tmp_path, probed))
    assert found == ["sat", "unsat"] * certificate.splitlines().count("(check-sat)")


def test_a_proof_from_contradictory_assumptions_is_an_error(cli, monkeypatch):
    monkeypatch.setattr(Session, "can_happen", lambda session, _: session.obligation.action is None)
    result = cli("prove", "--spec=cache", "--revision=fixed", "--property=inputs-unmodified")
    assert (result.status, result.out) == (2, "")
    assert "impossible, but the explorer runs it" in result.err


def test_it_says_what_it_proves_and_uses_only_standard_commands(certificate):
    assert certificate.startswith("; shimcheck certificate, format 1\n; Spec cache, revision fixed")
    assert len(re.findall(r"^; Proven: ", certificate, re.MULTILINE)) == 9
    commands = set(re.findall(r"^\(([\w-]+)", certificate, re.MULTILINE))
    declarations = {"declare-sort", "declare-const", "declare-datatypes", "declare-fun", "define-fun"}
    assert commands == {"set-logic", "assert", "push", "pop", "check-sat", *declarations}
