"""Checks certificates as a maintainer would: with each solver's own program, and no other flags."""

import shutil
import subprocess
import sysconfig

from exporting import program

SOLVERS = {"z3": [], "cvc5": ["--incremental"]}


def answers(solver, path):
    # The z3 program comes with its Python package, whose environment may not be activated.
    found = shutil.which(solver, path=sysconfig.get_path("scripts")) or program(solver)
    done = subprocess.run([found, *SOLVERS[solver], path], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout.splitlines()


def assert_confirmed(path, solvers=SOLVERS):
    """Call it last in a test, since a missing solver skips the rest."""
    questions = path.read_text(encoding="ascii").splitlines().count("(check-sat)")
    assert questions
    for solver in solvers:
        assert answers(solver, path) == ["unsat"] * questions, solver
