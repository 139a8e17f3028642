"""Progress from several initial states is progress from each of them."""

import random

import pytest
from graph_specs import Claim, spec_text
from random_models import write_spec

from checker import verify

STATES = range(6)
START = """
@spec.initial
def start(w: World, at: Annotated[int, Range(0, 5)]):
    require(at in {})
    w.at = at
"""


def random_spec(chance):
    def steps():
        return {state: chance.choice(STATES) for state in chance.sample(STATES, 3)}

    def states():
        return set(chance.sample(STATES, chance.randint(1, 4)))

    claims = [
        Claim(states(), when=chance.choice([None, states()]), assuming=chance.choice([None, states()]), for_good=good)
        for good in (False, False, False, True, True)
    ]
    claims.append(Claim(states(), "no_deadlock"))
    return spec_text({"one": steps(), "other": steps()}, {"outside": steps()}, claims, strong=["one"])


@pytest.mark.parametrize("seed", range(4))
def test_it_is_violated_just_if_it_is_from_one_of_them(tmp_path, seed):
    chance = random.Random(seed)
    text, starts = random_spec(chance), chance.sample(STATES, 2)

    def broken(*firsts):
        verdicts = verify(write_spec(tmp_path, text + START.format(firsts)), engine="explore").verdicts
        return {name for name, verdict in verdicts.items() if verdict != "holds"}

    assert broken(*starts) == broken(starts[0]) | broken(starts[1])
