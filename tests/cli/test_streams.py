"""Output that cannot be written, encoded or trusted."""

import io
import os
import sys

import pytest
from random_models import HEADER, write_spec

from checker.cli import output
from checker.cli.main import main
from checker.engines.native.search import Progress

CONTROLS = "\x1b[2J\x07\x9b\u202e"
ESCAPED = r"\x1b[2J\x07\x9b\u202e"
SPEC = f"""{HEADER}
from checker import note

class World(Record):
    on: bool

spec = Spec("text", World)

@spec.action()
def flip(w: World):
    note({CONTROLS + "é"!r})
    w.on = True

@spec.always("off")
def off(w: World):
    return not w.on
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def unbuffered(file):
    return io.TextIOWrapper(io.FileIO(file, "w"), write_through=True)


@pytest.fixture
def violated(tmp_path):
    return ["--spec", str(write_spec(tmp_path, SPEC)), "--engine=explore"]


@pytest.mark.parametrize("flags", [[], ["--format=json"], ["--help"]])
def test_output_that_cannot_be_written_is_an_error(monkeypatch, capsys, violated, flags):
    with unbuffered(os.open(os.devnull, os.O_RDONLY)) as unwritable:
        for stream in (unwritable, None):
            monkeypatch.setattr(sys, "stdout", stream)
            assert main([*violated, *flags]) == 2
            assert capsys.readouterr().err.startswith("error: cannot write to standard output: ")


def test_an_error_that_cannot_be_written_is_still_an_error(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stderr", None)
    assert (main(["--unknown"]), capsys.readouterr().out) == (2, "")


def test_a_broken_pipe_is_quiet(monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with unbuffered(writer) as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert (main(["--help"]), capsys.readouterr().err) == (141, "")


@pytest.mark.parametrize(("name", "flags", "status"), [("stdout", ["--verbose"], 1), ("stderr", ["--é→"], 2)])
def test_an_ascii_stream_stays_readable(monkeypatch, violated, name, flags, status):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, name, stream)
    assert main([*violated, *flags]) == status
    assert all(text in stream.buffer.getvalue() for text in (b"->", rb"\xe9"))


def test_control_characters_are_escaped(cli, violated):
    for text in (cli(*violated).out, cli(f"--{CONTROLS}\r").err):
        assert ESCAPED in text
        assert text.replace("\n", "").isprintable()


def test_a_terminal_gets_only_our_own_controls(monkeypatch, violated):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(output, "_PROGRESS_INTERVAL", 0)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, Terminal())
    assert main(violated) == 1
    assert ESCAPED in sys.stdout.getvalue()
    assert "\x1b[0m" in sys.stdout.getvalue()
    with output.progress_display() as update:
        update(CONTROLS, Progress(1, 1, 1))
    assert "\rtext: depth 0" in sys.stderr.getvalue()
    assert f"\r{ESCAPED}: depth 1" in sys.stderr.getvalue()
