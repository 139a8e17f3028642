"""Fills templates, and keeps a spec's own words from being read as markup or code."""

import json
import re
import traceback
from pathlib import Path
from typing import Any

import jinja2

from checker.language.errors import CheckError, ModelError, Site, printable
from checker.presentation import wording
from checker.traces.schema import flat

# Near the start of every file that is written, so that it is known to be safe to write again.
MARK = "Written by shimcheck."
MARK_WITHIN = 400
_TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, folder: Path = _TEMPLATES, /, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder, encoding="utf-8-sig"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_printable_text if template.endswith(".html.j2") else None,
    )
    environment.filters.update(
        plain=_plain,
        code=_code,
        fenced=_fenced,
        go_string=_go_string,
        go_comment=_go_comment,
        go_name=go_name,
        flat=flat,
    )
    return environment.get_template(template).render(mark=MARK, wording=wording, **values)


def template_error(error: Exception, template: Path) -> CheckError:
    """Points at the line of a spec's template. Jinja puts those lines in the traceback."""
    if isinstance(error, CheckError):
        return error
    sites = [Site(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    site = next((site for site in reversed(sites) if site.file.endswith(".j2")), None)
    return ModelError(f"{type(error).__name__}: {error}", f"This happened while filling {template}.", site)


def _printable_text(value: object) -> object:
    """What is already markup has been through here, or is JSON in ASCII."""
    return printable(value.expandtabs(1)) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _plain(words: object) -> str:
    """Text that Markdown shows as it is."""
    text = re.sub(r"([\\`*_<>|\[\]&#~$])", r"\\\1", _one_line(words))
    # At the start of a line, these would begin a list or a rule, or make the line above a heading.
    return re.sub(r"^([-+=:])|^(\d+)([.)])(?= |$)", lambda found: f"{found[2] or ''}\\{found[1] or found[3]}", text)


def _code(words: object) -> str:
    """Inline code. No escape for a bar works both in a table and outside one, so text with a bar is left plain."""
    text = _one_line(words)
    return _plain(words) if not text or "`" in text or "|" in text else f"`{text}`"


def _one_line(words: object) -> str:
    return printable(" ".join(str(words).split()))


def _fenced(code: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{printable(code.expandtabs(4))}\n{fence}"


def _go_string(text: object) -> str:
    """None is the empty string, as it is for a Go name."""
    quoted = json.dumps("" if text is None else str(text), ensure_ascii=False)
    # Go has no escape for half a surrogate pair. The last step is for a string inside a comment.
    quoted = re.sub("[\ud800-\udfff]", "\ufffd", quoted)
    return "".join(c if c.isprintable() else _go_escape(c) for c in quoted).replace("*/", "*\\u002f")


def _go_escape(character: str) -> str:
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def _go_comment(text: object) -> str:
    """Safe after // and between /* and */, whatever the template puts next to it."""
    shown = "".join(filter(str.isprintable, _one_line(text)))
    return re.sub(r"\*(?=/|$)", "* ", re.sub(r"^/", " /", shown))


def go_name(text: object) -> str:
    return "".join(word.capitalize() for word in re.findall(r"[A-Za-z0-9]+", str(text)))
