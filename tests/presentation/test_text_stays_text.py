"""Whatever a spec's author writes is shown as text, in each format that shimcheck writes."""

import re
import subprocess

import pytest
from exporting import program, write_trace
from markdown_it import MarkdownIt

from checker.presentation.rendering import render

CONTROLS = "\x1b[2J \x00 \x07 \x7f \x9b \u202e \ud800"
MARKUP = "*/ <b>x</b> `y` *z* ~~w~~ [a](b) | &amp; \\"
WORDS = f"{MARKUP} {CONTROLS}\r\n# end"

SPEC = f"""
from enum import Enum
from checker import Change, Record, Spec, note

WORDS = {WORDS!r}

class Lamp(Enum):
    OFF = "off"
    ON = "on"

class World(Record):
    lamp: Lamp

spec = Spec("lamp", World, summary=WORDS, assumptions=[WORDS, "- item", "1. item", "---"], changes=[Change("c", WORDS)])

@spec.action(go=WORDS)
def turn_on(world: World):
    note(WORDS + "\\n```\\n<b>x</b>")
    world.lamp = Lamp.ON

@spec.always("dark")
def dark(world: World):
    {WORDS!r}
    return world.lamp is Lamp.OFF  # \x1b[2J ```
"""


def controls(text):
    return {character for character in text if not character.isprintable()} - {"\n"}


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "lamp.py").write_text(SPEC, encoding="utf-8")
    return tmp_path / "lamp.py"


def test_in_markdown(cli, spec, tmp_path):
    assert cli("docs", "--spec", spec, "--out", tmp_path / "page.md").status != 2
    page = (tmp_path / "page.md").read_bytes().decode()
    assert not controls(page)
    html = MarkdownIt().enable(["table", "strikethrough"]).render(page)
    assert not re.search(r"<(b|em|s|a|hr|ol|h1>end)\b", html)
    assert html.count("*/ &lt;b&gt;x&lt;/b&gt; `y` *z* ~~w~~ [a](b) | &amp;amp; \\ \\x1b[2J") >= 3
    assert "<li>- item</li>\n<li>1. item</li>\n<li>---</li>" in html


@pytest.mark.parametrize("name", ["a`b", "a|b", "<b>\n\x1b"])
def test_a_name_stays_in_its_cell(tmp_path, name):
    (tmp_path / "table.md.j2").write_text("| a | b |\n| --- | --- |\n| {{ name | code }} | last |\n")
    html = MarkdownIt().enable("table").render(render("table.md.j2", tmp_path, name=name))
    assert "<td>last</td>" in html
    assert "<b>" not in html
    assert not controls(html)


def test_in_the_report(cli, spec, tmp_path):
    assert cli("report", "--spec", spec, "--engine=explore", "--out", tmp_path / "site").status != 2
    page = (tmp_path / "site" / "index.html").read_bytes().decode()
    assert not controls(page)
    assert "<b>x" not in page
    assert "\\x1b[2J" in page


def test_in_mermaid(cli, spec, tmp_path):
    trace = write_trace(tmp_path / "trace.jsonl", ("turn_on", {}), spec="lamp")
    assert cli("export", trace, "--spec", spec, "--to=mermaid", "--out", tmp_path / "diagram").status == 0
    diagram = (tmp_path / "diagram").read_bytes().decode()
    assert "<b>" not in diagram
    assert not controls(re.sub(r"#(\d+);", lambda code: chr(int(code[1])), diagram))


def test_in_go(tmp_path):
    (tmp_path / "main.go.j2").write_text(
        'package main\n\nimport "fmt"\n\nfunc main() {\n{% for text in texts %}\n'
        "// {{ text | go_comment }}\n/* *{{ text | go_comment }}/ {{ text | go_string }} */\n"
        'fmt.Printf("%x\\n", {{ text | go_string }})\n{% endfor %}\n}\n'
    )
    texts = [WORDS, "/ a *", "**//", "*\x00/", "*\u200b/", '\ufeff"\U000e0001']
    source = render("main.go.j2", tmp_path, texts=texts)
    assert not controls(source)
    (tmp_path / "main.go").write_text(source, encoding="utf-8")
    done = subprocess.run([program("go"), "run", "main.go"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [text.replace("\ud800", "\ufffd").encode().hex() for text in texts]
