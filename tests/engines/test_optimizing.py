"""Two searches can share one program, as when progress is checked again without symmetry."""

import threading

from checker.engines.native import program, search
from checker.ir.lower import lower
from checker.loading.selection import Selection, configure, load
from checker.runs.exploring import Options, start_search


def test_a_program_is_optimised_once_although_a_second_search_begins_meanwhile(monkeypatch):
    [system], _ = configure(load("cache"), Selection(sizes={"pods": 1}))
    options, may_end, compiled = Options(workers=2), threading.Event(), []
    first = start_search(system, lower(system), options)

    def slow_library(functions, optimize):
        compiled.append(optimize)
        may_end.wait()
        return first.program.library

    monkeypatch.setattr(program, "Library", slow_library)
    monkeypatch.setattr(search, "_OPTIMIZE_AFTER_MOVES", 0)
    second = search.Search(first.program, system.starts, len(system.moves), options.limits(), reduced=False)
    try:
        for known in (first, second):
            known.run(lambda progress: None)
    finally:
        may_end.set()
    first.program.optimizing.result()
    assert (first.complete, second.complete, compiled) == (True, True, [True])
