"""The set of visited states, whole and split."""

import os
import random
import subprocess
from array import array
from types import SimpleNamespace

import psutil
import pytest
from split_states import always_split

from checker.engines.native import parents, visited
from checker.engines.native.arrays import unpacked_states
from checker.engines.native.memory import Buffer
from checker.engines.native.program import Program
from checker.engines.native.steps import EXTRA_WORDS
from checker.engines.native.visited import Visited
from checker.ir.lower import lower
from checker.loading.selection import Selection, configure, load

MEMORY = 1 << 36
CACHE = ["--spec=cache", "--pods=2", "--nodes=2", "--engine=explore", "--no-symmetry"]


@pytest.fixture(scope="module")
def program():
    [system], _ = configure(load("shim"), Selection())
    return Program(lower(system), [])


def insert(states, candidates, parent_of=lambda position: 0):
    words = [word for n, state in enumerate(candidates) for word in (*state, parent_of(n), *[0] * (EXTRA_WORDS - 1))]
    buffer = Buffer(len(words))
    buffer.items[:] = array("Q", words)
    states.insert(buffer, len(candidates))


def noise(program, count):
    """States that share nothing."""
    chance = random.Random(0)
    return [tuple(chance.getrandbits(64) for _ in range(program.layout.words)) for _ in range(count)]


def stored(states):
    return list(map(states.state, range(states.count)))


@pytest.mark.parametrize("moves", [False, True])
def test_split_states_keep_every_bit_and_their_order(program, monkeypatch, moves):
    if moves:
        monkeypatch.setattr(visited, "address_room", lambda: 1 << 40)
    distinct = noise(program, 400)
    distinct += [(*one[:2], *other[2:]) for one in distinct[:10] for other in distinct[10:20]]
    with always_split():
        states = Visited(program, [], MEMORY, keeps_parents=False)
        insert(states, distinct[:300] + distinct + distinct[::-1], lambda position: 10**9 - position)
    assert len(set(states.table)) == 3
    assert stored(states) == distinct


def test_the_arrays_of_split_states_are_those_of_whole_ones(program):
    distinct = noise(program, 100)
    whole = Visited(program, distinct, MEMORY)
    with always_split():
        split = Visited(program, distinct, MEMORY)
    one, other = (unpacked_states(SimpleNamespace(program=program, visited=states), 40) for states in (whole, split))
    assert len(set(split.table)) == 3
    assert all((one[var] == other[var]).all() for var in program.model.variables)


def test_states_that_share_nothing_stay_whole(program, monkeypatch):
    monkeypatch.setattr(visited, "_SPLIT_FROM", 1)
    states = Visited(program, distinct := noise(program, 3000), MEMORY)
    assert len(set(states.table)) == 1
    assert stored(states) == distinct


def test_states_that_stop_sharing_are_made_whole_again(program, monkeypatch):
    monkeypatch.setattr(visited, "_SPLIT_FROM", 1)
    monkeypatch.setattr(visited, "_FIRST_BITS", 8)
    distinct = noise(program, 3000)
    with always_split():
        states = Visited(program, distinct[:200], MEMORY)
    assert len(set(states.table)) == 3
    insert(states, distinct)
    assert len(set(states.table)) == 1
    assert stored(states) == distinct


def test_running_out_of_numbers_for_parts_is_the_memory_limit(program, monkeypatch):
    monkeypatch.setattr(visited, "_MOST_ITEMS", 200)
    distinct = noise(program, 199)
    with always_split():
        states = Visited(program, distinct[:10], MEMORY)
        with pytest.raises(MemoryError):
            insert(states, distinct)
        count = states.count
        insert(states, distinct[:count])
    assert 10 < count < 199
    assert stored(states) == distinct[:count]


def test_each_state_has_the_parent_that_it_was_inserted_with(program, monkeypatch):
    monkeypatch.setattr(parents, "_BLOCK_WORDS", 2)
    chance, distinct, parent = random.Random(0), noise(program, 3000), [0, 0, 0]
    for number in range(3, len(distinct)):
        parent.append(min(number - 1, parent[-1] + chance.choice([0] * 200 + [1] * 40 + [150])))
    states = Visited(program, distinct[:3], MEMORY)
    # The upper half of the word is the move's.
    insert(states, distinct, lambda position: parent[position] | 7 << 32)
    for number in [0, 2, *range(3, len(distinct), 7)]:
        path = [number]
        while path[0] >= 3:
            path.insert(0, parent[path[0]])
        assert states.path_to(number) == path


@pytest.mark.parametrize(("workers", "moves"), [(1, False), (3, False), (3, True)])
def test_splitting_changes_no_count_and_no_trace(cli, monkeypatch, workers, moves):
    expected = cli(*CACHE, "--workers=1")
    if moves:
        monkeypatch.setattr(visited, "address_room", lambda: 1 << 40)
    with always_split():
        assert cli(*CACHE, f"--workers={workers}") == expected
    assert "is violated" in expected.out


def test_a_state_of_the_shim_takes_at_most_twenty_bytes(cli):
    flags = ["--revision=fixed", "--engine=explore", "--property=no-phantom-allocation", "--stats", "--format=json"]
    [run] = cli("--spec=shim", *flags).json["runs"]
    assert run["stats"]["visited_bytes"] <= 20 * run["states"]


def test_the_addresses_of_split_states_do_not_stop_a_fork(program):
    with always_split():
        states = Visited(program, noise(program, 10), psutil.virtual_memory().total * 9 // 10)
    # With a `preexec_fn` it is a real fork.
    assert subprocess.run(["true"], preexec_fn=os.getpid).returncode == 0
    assert states.count == 10
