"""What the tests of progress share."""

import pytest
from graph_specs import ACTORS, spec_text
from random_models import write_spec


@pytest.fixture
def graph(tmp_path):
    def write(internal, *claims, strong=(), **environment):
        return write_spec(tmp_path, spec_text(internal, environment, claims, strong))

    return write


@pytest.fixture
def check(cli):
    """The JSON run, with the exit status added."""

    def run(path, *flags, engine="explore"):
        output = cli("--spec", path, "--engine", engine, "--format=json", *flags)
        assert output.status != 2, output.err
        return output.json["runs"][0] | {"status": output.status}

    return run


@pytest.fixture
def turns(tmp_path):
    """With an `always` property, the first search uses symmetry."""
    text = """
class World(Record):
    served: set[Pod]

spec = Spec("turns", World, sizes={"pods": 3})

@spec.action()
def serve(w: World, pod: Pod):
    w.served.clear()
    w.served.add(pod)

@spec.always("one-at-a-time")
def alone(w: World):
    return len(w.served) < 2

def unserved(w: World, pod: Pod):
    return pod not in w.served

@spec.eventually("served", when=unserved)
def served(w: World, pod: Pod):
    return pod in w.served

@spec.eventually("kept", for_good=True)
def kept(w: World, pod: Pod):
    return pod in w.served
"""
    return write_spec(tmp_path, ACTORS + text)
