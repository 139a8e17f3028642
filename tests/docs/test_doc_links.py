"""Each relative link in the README and the docs leads to a file, and to an anchor that the file has."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def tokens(page):
    for block in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def anchors(page):
    """Those that are written in HTML, and those that GitHub gives the headings."""
    found, seen = list(tokens(page)), Counter()
    for position, token in enumerate(found):
        if token.type.startswith("html_"):
            yield from re.findall(r'\b(?:id|name)="([^"]+)"', token.content)
        elif token.type == "heading_open":
            words = "".join(part.content for part in found[position + 1].children if part.type != "html_inline")
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    known = {}
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens(page))):
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.parent / unquote(address.path) if address.path else page
        if not target.exists():
            yield link
        elif address.fragment and target.suffix == ".md":
            if target not in known:
                known[target] = set(anchors(target))
            if unquote(address.fragment) not in known[target]:
                yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_links_of_a_page(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "b.md").write_text('# `check`, again\n# `check`, again\n<a id="finding-1"></a>\n```\n# code\n```\n')
    good = ["b.md#check-again", "b.md#check-again-1", "b.md#finding-1", "#top", "https://example.org/c.md"]
    bad = ["c.md", "b.md#code", "b.md#check-again-2", "#check-again"]
    rows = "".join(f"| [x]({link}) |\n" for link in good + bad)
    (tmp_path / "a.md").write_text(f"# Top\n\n| a |\n| - |\n{rows}\n![x](gone.png) `[x](code.md)`\n")
    assert list(broken_links(tmp_path / "a.md")) == [*bad, "gone.png"]
