"""`check docs`, as one page and as a folder."""

import shlex
from pathlib import Path

import pytest

LAMP = '''
from checker import Change, Finding, Record, Spec, require

FUSE = Change("fuse", "The lamp stays off.")

class World(Record):
    on: bool
    hot: bool

spec = Spec("lamp", World, summary="A lamp | a switch.", sizes={"spares": 1}, changes=[FUSE])

@spec.action()
def turn_on(world: World):
    """Someone flips the switch."""
    require(not FUSE)
    world.on = True

@spec.action()
def overheat(world: World):
    """The bulb overheats."""
    require(world.on)
    world.hot = True

@spec.always("dark")
def dark(world: World):
    return not world.on

@spec.always("cool")
def cool(world: World):
    return not world.hot

spec.caveat("cool", "Only one bulb is modelled.")
LIT = Finding(id="7", title="Lit", effect="Glare", severity="minor", evidence="model", spec="lamp", property="dark")

@spec.signature(LIT, breaks=["dark"])
def lit(before: World, after: World):
    return after.on
'''
LINK = "violated in 1 step: [finding 7](../findings.md#finding-7)"


def read(path):
    return Path(path).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lamp.py").write_text(LAMP)
    Path("docs").mkdir()


def test_one_page_has_every_trace_and_links_nowhere(cli):
    Path("docs/findings.md").write_text('<a id="finding-7"></a>')
    assert cli("docs", "--spec", "lamp.py", "--out", "docs/page").status == 0
    page = read("docs/page")
    assert "| `dark` | violated in 1 step: finding 7 | proven |" in page
    assert "| `cool` | violated in 2 steps: new | proven |" in page
    assert page.count("1. Someone flips the switch.") == 2
    assert "Only one bulb is modelled." in page
    assert "](" not in page


@pytest.mark.parametrize(("anchor", "is_linked"), [("finding-7", True), ("finding-70", False), (None, False)])
def test_a_trace_gives_way_only_to_a_link_that_leads_somewhere(cli, anchor, is_linked):
    if anchor:
        Path("docs/findings.md").write_text(f'<a id="{anchor}"></a>')
    assert cli("docs", "--spec", "lamp.py", "--out", "docs").status == 0
    page = read("docs/invariants/lamp.md")
    assert (LINK in page) == is_linked
    assert page.count("1. Someone flips the switch.") == (1 if is_linked else 2)
    assert "2. The bulb overheats." in page


def test_the_command_on_a_page_writes_it_alone_and_keeps_the_index(cli):
    Path("other.py").write_text(LAMP.replace('"lamp"', '"other"'))
    flags = ["--revision", "fixed", "--size", "spares=2", "--property", "dark", "--out", "new/"]
    assert cli("docs", "--spec", "lamp.py", "--spec", "other.py", *flags).status == 0
    written = {path: read(path) for path in Path("new").rglob("*.md")}
    row = r"| [`other`](invariants/other.md) | A lamp \| a switch. | on `fixed`, 1 proven |"
    assert row in read("new/invariants.md")
    command = read("new/invariants/lamp.md").splitlines()[-2]
    Path("new/invariants/lamp.md").unlink()
    Path("new/invariants/notes.md").write_text("# Mine\n")
    result = cli(*shlex.split(command)[1:])
    assert "other.md" not in result.err
    assert {path: read(path) for path in written} == written


@pytest.mark.parametrize("taken", ["docs/invariants.md", "docs/invariants/lamp.md", "docs/invariants"])
def test_it_replaces_nothing_that_it_did_not_write(cli, taken):
    Path(taken).parent.mkdir(exist_ok=True)
    Path(taken).write_text("Mine")
    result = cli("docs", "--spec", "lamp.py", "--out", "docs")
    assert result.status == 2
    assert taken in result.err
    assert [read(path) for path in Path("docs").rglob("*") if path.is_file()] == ["Mine"]
