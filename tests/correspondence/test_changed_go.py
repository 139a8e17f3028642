"""`check list --go`, and the explanations of sizes."""

import io
import shlex
from pathlib import Path

import pytest

CACHE_GO = "pkg/cache/external/scheduler_cache.go"
STORE = '''
from typing import ClassVar
from checker import Change, Record, Spec

COMPACT = Change("compact")

class Disk(Record):
    dirty: bool

    def flush(self):
        """Disk.Flush."""
        self.dirty = False

    def format(self):
        """Disk.Format."""

class World(Record):
    REPLICATES: ClassVar[bool] = False
    disk: Disk

spec = Spec("store", World, sizes={"keys": 1, "disks": 2}, changes=[COMPACT], revisions={"v1": [], "fixed": []})

def replicate(world: World):
    """Store.Replicate."""

def compact(world: World):
    """Store.compact. Store.Get is as fast afterwards."""

@spec.action(go="(*Store).Put, Delete, NewStore")
def put(world: World):
    world.disk.flush()
    if world.REPLICATES and world.disk.dirty:
        replicate(world)
    if COMPACT:
        compact(world)

@spec.always("clean")
def clean(world: World):
    """Queue.Reserve leaves nothing to write."""
    return not world.disk.dirty
'''
STORE_GO = """package store
func NewStore() *Store {}
func (s *Store) Put() {}
func (s *Store[K, V]) Delete() {}
func (*Store) compact() {}
func (s Store) Replicate() {}
func (d Disk) Flush() {}
func (d Disk) Format() {}
func (q *Queue) Reserve() {}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("store.py").write_text(STORE)


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture
def files(cli):
    def run(*paths, specs=("cache",)):
        result = cli("list", *(f"--spec={spec}" for spec in specs), "--format=json", "--go", *paths)
        assert result.status == 0, result.err
        return result.json["files"]

    return run


def functions(file):
    return {known["go"]: [model["function"] for model in known["models"]] for known in file["functions"]}


def test_it_names_the_specs_the_functions_and_a_command_that_runs(cli):
    out = cli("list", "--spec=cache", "--spec=queue-rlock", "--go", CACHE_GO).out
    assert "SchedulerCache.updatePod\n    model/shim/scheduler_cache.py:" in out
    assert " store (cache)" in out
    assert "queue-rlock" not in out
    command = out.splitlines()[-1].strip()
    assert command == "check --only-new --revision master --spec cache"
    assert cli(*shlex.split(command)[1:], "--pods=1", "--nodes=1", "--engine=explore").status == 0


def test_a_line_is_that_of_the_model_function(files):
    from model.shim.scheduler_cache import store

    [file] = files(CACHE_GO)
    [model] = next(known["models"] for known in file["functions"] if known["go"] == "SchedulerCache.updatePod")
    assert model["line"] == store.__code__.co_firstlineno
    assert "1" in file["findings"]


def test_the_two_applications_are_told_apart(files):
    shim, core = files("pkg/cache/application.go", "pkg/scheduler/objects/application.go", specs=["gang"])
    assert (shim["repository"], core["repository"]) == ("yunikorn-k8shim", "yunikorn-core")
    assert "Application.Schedule" in functions(shim).keys() - functions(core).keys()
    assert "Application.AddAllocationAsk" in functions(core).keys() - functions(shim).keys()


def test_a_spec_does_not_model_what_its_state_switches_off(files):
    [file] = files("pkg/scheduler/objects/preemption.go", specs=["accounting", "preemption"])
    assert file["specs"] == ["preemption"]


@pytest.mark.parametrize(
    "path",
    [
        f"./{CACHE_GO}",
        f"yunikorn-k8shim/{CACHE_GO}",
        f"b/{CACHE_GO}",
        f"/home/me/my shim/{CACHE_GO}",
        f"../shim/pkg/../{CACHE_GO}",
        f'"caf\\303\\251/{CACHE_GO}"',
        f"'{CACHE_GO}'",
        f"\ufeff{CACHE_GO}\r\n\r\n",
        "C:\\src\\" + CACHE_GO.replace("/", "\\"),
        "external/scheduler_cache.go",
    ],
)
def test_the_spellings_of_a_path(files, path):
    [file] = files(path)
    assert (file["file"], file["specs"]) == (CACHE_GO, ["cache"])


def test_a_folder_stands_for_its_files(files):
    assert [file["path"] for file in files("pkg/cache/external/") if file["specs"]] == [CACHE_GO]
    write(f"shim/{CACHE_GO}")
    assert [file["specs"] for file in files("shim")] == [["cache"]]


def test_what_no_spec_models(cli, files):
    paths = {
        "pkg/admission/util.go": "not-modelled",
        "pkg/cache/new.go": "unknown",
        f"yunikorn-core/{CACHE_GO}": "unknown",
        f"vendor/k8s.io/other/{CACHE_GO}": "unknown",
        f"my{CACHE_GO}": "unknown",
        CACHE_GO.replace(".go", "_test.go"): "test",
        "docs/café.md": "not-go",
        "go.mod": "not-go",
    }
    given = "\n".join(paths).replace("docs/café.md", r'"docs/caf\303\251.md"')
    assert {file["path"]: file["status"] for file in files(given)} == paths
    out = cli("list", "--spec=cache", "--go", *paths).out
    assert all(path in out for path in paths)
    assert out.endswith("No spec models any of these files.\n")


@pytest.mark.parametrize("paths", [[], [""], ["\n"]])
def test_an_empty_diff(cli, files, paths):
    assert files(*paths) == []
    assert cli("list", "--spec=cache", "--go", *paths)[:2] == (0, "No files were given, so no spec is concerned.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input(files, monkeypatch, encoding):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{CACHE_GO}\0a b.md\0".encode(encoding))))
    assert [file["status"] for file in files("-")] == ["modelled", "not-go"]


def test_a_path_that_both_repositories_have(files):
    def repositories(path):
        return [file["repository"] for file in files(path)]

    assert repositories("pkg/locking/locking.go") == ["yunikorn-k8shim", "yunikorn-core"]
    assert repositories("yunikorn-core/pkg/locking/locking.go") == ["yunikorn-core"]
    write("pkg/locking/locking.go")
    write("go.mod", "module github.com/fork/yunikorn-core\r\n")
    assert repositories("pkg/locking/locking.go") == ["yunikorn-core"]
    write("go.mod", "module example.com/other\n")
    assert repositories("pkg/locking/locking.go") == [None]


def test_a_path_from_a_folder_inside_the_checkout(files, monkeypatch):
    write("pkg/scheduler/context.go")
    monkeypatch.chdir("pkg/scheduler")
    assert [file["file"] for file in files("context.go")] == ["pkg/scheduler/context.go"]


def test_a_spec_of_other_code_in_its_checkout(cli, files):
    write("store/store.go", STORE_GO)
    [file] = files("store/store.go", specs=["store.py", "reservations"])
    assert file["specs"] == ["store"]
    assert functions(file) == {
        "Disk.Flush": ["Disk.flush"],
        "NewStore": ["put"],
        "Queue.Reserve": ["clean"],
        "Store.compact": ["compact"],
        "Store.Delete": ["put"],
        "Store.Put": ["put"],
    }
    assert cli("list", "--spec=store.py", "--go", "store/store.go").out.endswith("check --only-new --spec store.py\n")


def test_a_spec_of_other_code_that_names_its_file(files):
    assert files("store/store.go", specs=["store.py"])[0]["status"] == "unknown"
    Path("store.py").write_text(f'"""store/store.go."""\n{STORE}')
    [file] = files("store/store.go", specs=["store.py"])
    assert functions(file)["Store.Put"] == ["put"]


def test_a_spec_of_other_code_with_a_table(cli, files):
    write("go_functions.toml", '\ufeff[mine.files]\n"store/store.go" = "Store.Put Store.Close"\n"log.go" = "Log"')
    store, log = files("store/store.go", "log.go", specs=["store.py"])
    assert (store["repository"], functions(store), log["status"]) == ("mine", {"Store.Put": ["put"]}, "not-modelled")
    page = cli("docs", "--coverage", "--spec=store.py").out
    assert "| `Store.Put` | `store` | `store.py: put` |" in page
    assert "Not named: `Store.Close`." in page
    assert "| `Disk.Flush` | `store` | `store.py: Disk.flush` |" in page.partition("in no table")[2]


@pytest.mark.parametrize("text", ["[mine", "mine = 1", "[mine.files]\nstore.go = 'A'", "[mine]\nfile = 'A'"])
def test_a_bad_table(cli, text):
    write("go_functions.toml", text)
    status, _, err = cli("list", "--spec=store.py", "--go", "a.go")
    assert status == 2
    assert "go_functions.toml: " in err
    assert "Traceback" not in err


def test_an_extension_adds_to_what_it_inherits(files):
    write(
        "mine.py",
        "from specs.cache import World, spec as shipped\nspec = shipped.extend('mine')\n"
        "@spec.action(go='SchedulerCache.GetNode')\ndef look(world: World): pass\n",
    )
    named = functions(files(CACHE_GO, specs=["mine.py"])[0])
    assert (named["SchedulerCache.GetNode"], named["SchedulerCache.updatePod"]) == (["look"], ["store"])


def test_docs_of_every_spec_has_the_coverage_page(cli, monkeypatch):
    monkeypatch.setattr("checker.loading.selection.installed_names", lambda: ["queue-rlock"])
    assert cli("docs", "--all", "--revision=fixed", "--out", "docs/").status == 0
    assert "| `Queue.internalHeadRoom` | `queue-rlock` |" in Path("docs/coverage.md").read_text(encoding="utf-8")


def test_sizes_and_options_are_explained(cli):
    assert "sizes: keys=1, disks=2\n" in cli("list", "--spec=store.py").out
    Path("store.py").write_text(f'{STORE}\nspec.explain_sizes(keys="the keys in use")')
    out = cli("list", "--spec=store.py").out
    assert "    keys=1   the keys in use\n    disks=2\n" in out
    assert "in no revision (--with NAME):\n    compact\n" in out
    [spec] = cli("list", "--spec=store.py", "--format=json").json["specs"]
    assert spec["size_summaries"] == {"keys": "the keys in use", "disks": ""}


@pytest.mark.parametrize(("given", "error"), [("key='a'", "store has no size 'key'"), ("keys=1", "must be a str")])
def test_a_bad_explanation(cli, given, error):
    Path("store.py").write_text(f"{STORE}\nspec.explain_sizes({given})")
    status, _, err = cli("list", "--spec=store.py")
    assert status == 2
    assert error in err
    assert "store.py:" in err
