"""The counts and verdicts of the spec `cache`, and that each of its properties can fail."""

import pytest
from seeding import check_seeded, lengths, seed

V190, MASTER, FIXED = "--revision=v1.9.0", "--revision=master", "--revision=fixed"
V190_3355, MASTER_3355 = f"{V190} --with=YUNIKORN-3355", f"{MASTER} --with=YUNIKORN-3355"

SHORTEST = {
    V190: {"unbound-unassigned": 3, "inputs-unmodified": 3, "matches-reference": 3, "no-phantom-adoption": 4},
    MASTER: {
        "unbound-unassigned": 3,
        "inputs-unmodified": 3,
        "matches-reference": 3,
        "no-phantom-adoption": 5,
        "bound-stays-placed": 3,
    },
    V190_3355: {"unbound-unassigned": 3, "matches-reference": 3, "no-phantom-adoption": 4, "bound-stays-placed": 3},
    MASTER_3355: {"bound-stays-placed": 3},
    FIXED: {},
}
# States and transitions with 2 nodes and 2 or 3 pods. The recordings cover 1 pod.
COUNTS = {
    V190: {2: (1_180, 18_856), 3: (21_020, 492_424)},
    MASTER: {2: (1_788, 27_544), 3: (38_700, 870_144)},
    V190_3355: {2: (1_788, 27_544), 3: (38_700, 870_144)},
    MASTER_3355: {2: (1_468, 21_592), 3: (28_948, 621_632)},
    FIXED: {2: (332, 5_224), 3: (3_132, 72_552)},
}


@pytest.fixture
def run(cli):
    def run(configuration, *words):
        return cli("--spec=cache", "--engine=explore", "--format=json", *configuration.split(), *words).json["runs"][0]

    return run


def unbroken(result):
    return {entry["verdict"] for entry in result["properties"]} - {"violated"}


@pytest.mark.parametrize("pods", [2, 3])
@pytest.mark.parametrize("configuration", SHORTEST)
@pytest.mark.slow_after(5)
def test_counts_and_lengths_without_symmetry(run, configuration, pods):
    result = run(configuration, "--no-symmetry", "--pods", pods)
    assert (result["states"], result["transitions"]) == COUNTS[configuration][pods]
    assert lengths(result) == SHORTEST[configuration]
    assert unbroken(result) == {"holds"}


@pytest.mark.parametrize("configuration", SHORTEST)
def test_lengths_with_symmetry(run, configuration):
    result = run(configuration)
    assert result["states"] < COUNTS[configuration][2][0]
    assert lengths(result) == SHORTEST[configuration]
    assert unbroken(result) == {"holds"}


@pytest.mark.parametrize("configuration", SHORTEST)
@pytest.mark.slow_after(2)
def test_z3_finds_the_same_lengths(run, configuration):
    result = run(configuration, "--engine=z3", "--depth", max([4, *SHORTEST[configuration].values()]))
    assert lengths(result) == SHORTEST[configuration]
    assert unbroken(result) == {"holds-to-depth"}


def test_states_by_depth(run):
    assert run(MASTER_3355, "--no-symmetry")["states_by_depth"] == [1, 13, 85, 319, 759, 1_163, 1_388, 1_460, 1_468]


@pytest.mark.parametrize(("pods", "nodes", "counts"), [(3, 3, (165_192, 3_975_984)), (4, 2, (582_964, 16_593_000))])
def test_counts_at_larger_sizes(run, pods, nodes, counts):
    result = run(MASTER_3355, "--no-symmetry", "--pods", pods, "--nodes", nodes)
    assert (result["states"], result["transitions"]) == counts


@pytest.mark.parametrize(
    ("pods", "nodes", "classes"),
    [(2, 2, 399), (3, 2, 2_823), (3, 3, 5_900), (4, 2, 16_199), (4, 3, 43_266), (5, 3, 272_504)],
)
@pytest.mark.slow_after(3)
def test_classes_under_renaming(run, pods, nodes, classes):
    result = run(MASTER_3355, "--pods", pods, "--nodes", nodes)
    assert result["states"] == classes
    assert lengths(result) == SHORTEST[MASTER_3355]


@pytest.mark.parametrize("flags", ["--pods=3 --no-symmetry", "--pods=3 --nodes=3"])
def test_the_number_of_workers_changes_nothing(run, flags):
    assert run(f"{MASTER} {flags}", "--workers=1") == run(f"{MASTER} {flags}", "--workers=2")


def test_the_two_defects_of_yunikorn_3373(run):
    traces = {entry["name"]: [step["action"] for step in entry["trace"] or ()] for entry in run(V190)["properties"]}
    assert traces["unbound-unassigned"] == ["update_pod", "assume", "forget"]
    assert traces["no-phantom-adoption"] == ["update_pod", "assume", "remove_node", "add_node"]


# For each property, an edit to the cache that breaks it on `fixed`, and the length of the shortest trace.
DEFECTS = {
    "assumed-visible": ("    store(cache, pod, assumed)\n", "", 2),
    "unbound-unassigned": ("forgotten.node_name = None", "pass", 3),
    "views-agree": ("entry.on_nodes.discard(node)", "pass", 2),
    "inputs-unmodified": ("node = entry.assigned", "node = update.node_name = entry.assigned", 3),
    "state-covers-cached": ("entry.node_name = entry.assigned = None", "entry.node_name = None", 2),
    "matches-reference": ("entry.all_bound = True, all_bound", "entry.all_bound = True, True", 2),
    "no-phantom-adoption": ("changes.YUNIKORN_3374 and entry.assumed", "False", 4),
    "orphan-coherent": ("if entry.orphan and entry.node_name == node:", "if False:", 3),
    "bound-stays-placed": ("changes.YUNIKORN_3374 and entry.assumed", "True", 2),
}


@pytest.mark.parametrize("name", DEFECTS)
@pytest.mark.slow_after(3)
def test_each_property_catches_a_seeded_defect(tmp_path, name):
    old, new, length = DEFECTS[name]
    seed(tmp_path, "model/shim/scheduler_cache.py", old, new)
    result = check_seeded(tmp_path, "--spec=cache", FIXED, "--engine=explore", "--pods=1", "--property", name)
    assert lengths(result) == {name: length}
