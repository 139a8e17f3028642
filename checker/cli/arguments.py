"""The flags. This imports nothing heavy, so that --help and usage errors are instant."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from checker.language.errors import UsageError, suggest

_COMMANDS = {
    "list": "show the specs, the detail of one (--spec), or those that model some Go files (--go)",
    "findings": "list the known defects, worst first, or give one as text for a ticket",
    "replay": "run a trace file on the model",
    "prove": "prove the properties for every depth and every size",
    "matrix": "check each property against each combination of changes",
    "docs": "write a Markdown page with the strongest verdicts, the lemmas and the fix matrix",
    "report": "write an HTML page with verdicts, the fix matrix and a trace viewer",
    "export": "turn a trace file into a Go test, an ITF trace or a Mermaid diagram",
    "conformance": "write a Go test that compares the real code with the model",
}
_EXIT_STATUS = "exit status: 0 holds, 1 violated, 2 bad usage or an error in the model, 3 inconclusive, 130 interrupted"


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, epilog: str | None = None) -> None:
        super().__init__(
            f"check {command}".strip(),
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.set_defaults(
            command=command or "check",
            all=False,
            size=[],
            properties=[],
            depth=None,
            engine="explore",
            timeout=None,
            stats=False,
            reduce=False,
            first=False,
            checkpoint=None,
            cluster=None,
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.removeprefix('argument ')}. See `{self.prog} --help`.")

    def specs(self, default: str) -> None:
        self.add_argument(
            "--spec", action="append", default=[], metavar="NAME|FILE", help=f"what to check (default: {default})"
        )

    def changes(self) -> None:
        self.add_argument("--revision", metavar="R", help="a named set of changes, such as fixed")
        for flag, target, effect in (("--with", "added", "on"), ("--without", "removed", "off")):
            self.add_argument(
                flag, dest=target, action="append", default=[], metavar="CHANGE", help=f"turn a change {effect}"
            )
        self.add_argument("--property", dest="properties", action="append", metavar="NAME", help="check only these")

    def selection(self) -> None:
        self.specs("the default specs")
        self.add_argument("--all", action="store_true", help="every installed spec")
        self.changes()
        for name in ("pods", "nodes"):
            self.add_argument(
                f"--{name}", dest="size", action="append", type=_sized(name), metavar="N", help=f"--size {name}=N"
            )
        self.add_argument("--size", action="append", type=_size, metavar="NAME=N", help="set a size or a budget")

    def search(self, engine: str = "both") -> None:
        self.depth()
        self.add_argument(
            "--engine",
            type=str.lower,
            choices=["explore", "z3", "both"],
            default=engine,
            help=f"with both, the explorer gives the verdict and z3 checks it (default: {engine})",
        )
        self.resources()

    def depth(self) -> None:
        self.add_argument("--depth", type=_at_least(0), metavar="N", help="at most N steps (default: exhaustive)")

    def resources(self) -> None:
        self.add_argument("--no-symmetry", action="store_true", help="count renamed states as different")
        self.add_argument("--workers", type=_workers, metavar="N", help="default: the cores")
        self.add_argument(
            "--max-memory", type=_bytes, metavar="SIZE", help="such as 4G (default: 80%% of what is free)"
        )

    def export_path(self) -> None:
        help = "a file (default: standard output), or for a Go test with a driver, a checkout or an empty folder"
        self.add_argument("--out", type=Path, metavar="FILE|DIR", help=help)

    def format(self, *others: str) -> None:
        self.add_argument("--format", type=str.lower, choices=["text", "json", *others], default="text")

    def verdicts(self) -> None:
        self.format("junit")
        self.add_argument("--verbose", action="store_true", help="every trace, with its changes of state")


def parse(words: Sequence[str]) -> argparse.Namespace:
    command = words[0] if words and not words[0].startswith("-") else ""
    if command and command not in _COMMANDS:
        raise UsageError(f"unknown command {command!r}. {suggest(command, _COMMANDS)} To name a spec, use --spec.")
    return _parser(command).parse_args(words[1:] if command else words, argparse.Namespace(words=words))


def _parser(command: str) -> _Parser:
    if command:
        parser = _Parser(command, f"{_COMMANDS[command][0].upper()}{_COMMANDS[command][1:]}.")
    else:
        commands = "".join(f"  check {name:<13}{summary}\n" for name, summary in _COMMANDS.items())
        description = "Try every interleaving of a model, and print the shortest trace to each violation."
        parser = _Parser("", description, f"other commands:\n{commands}\n{_EXIT_STATUS}")
    match command:
        case "":
            parser.selection()
            parser.search()
            parser.add_argument(
                "--only-new", action="store_true", help="set the known findings aside, and search for anything else"
            )
            parser.add_argument("--first", action="store_true", help="stop at the first violation")
            help = "search fewer states, with the same verdicts but other counts and perhaps longer traces"
            parser.add_argument("--reduce", action="store_true", help=help)
            help = "save each finished level there, and resume from what is there"
            parser.add_argument("--checkpoint", type=_folder, metavar="DIR", help=help)
            help = "search on the Dask cluster of this scheduler, or with `local` on --workers new processes"
            parser.add_argument("--cluster", type=_address, metavar="ADDRESS", help=help)
            parser.add_argument(
                "--simulate", action="store_true", help="random walks, each of --depth steps (default: 200)"
            )
            parser.add_argument("--seed", type=_at_least(0, 2**64), metavar="N", help="with --simulate (default: 0)")
            parser.add_argument(
                "--steps", type=_at_least(1, 10**15), metavar="N", help="with --simulate: in all (default: 100000)"
            )
            parser.add_argument("--stats", action="store_true", help="also give the search's time and memory")
            parser.verdicts()
            parser.add_argument("--out", type=Path, metavar="DIR", help="write each trace as SPEC.PROPERTY.jsonl")
        case "prove":
            parser.selection()
            parser.resources()
            parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="give up after this long in all")
            parser.add_argument(
                "--within-bounds", action="store_true", help="prove for any number of members, with queues of this size"
            )
            parser.verdicts()
            parser.add_argument("--out", type=Path, metavar="DIR", help="write SPEC.smt2, and each violation's trace")
        case "matrix":
            parser.selection()
            parser.add_argument(
                "--vary", action="append", default=[], metavar="CHANGE", help="default: the spec's choice"
            )
            parser.depth()
            parser.resources()
            parser.format()
        case "docs":
            parser.selection()
            parser.resources()
            help = "one page (default: standard output), or in a folder, an index and a page for each spec"
            parser.add_argument("--out", metavar="FILE|DIR/", help=help)
            help = "only the page that maps Go code to the specs, which takes no search (default: of every spec)"
            parser.add_argument("--coverage", action="store_true", help=help)
        case "list":
            parser.specs("all that are installed")
            parser.add_argument("--verbose", action="store_true", help="the detail that --spec gives, for every spec")
            parser.add_argument("--all", action="store_true", help="every installed spec")
            help = "the specs and functions that model these Go files, as `git diff --name-only` prints them; - reads"
            parser.add_argument("--go", nargs="*", action="extend", metavar="PATH", help=f"{help} standard input")
            parser.format()
        case "findings":
            parser.add_argument("id", nargs="?", metavar="ID", help="one finding, in full")
            parser.add_argument("--revision", metavar="R", help="only those that affect it, such as master")
            parser.add_argument(
                "--spec", action="append", default=[], metavar="NAME|FILE", help="only those of this spec"
            )
            parser.add_argument("--format", type=str.lower, choices=["text", "json", "markdown"], default="text")
            parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
        case "report":
            parser.selection()
            parser.search(engine="explore")
            parser.add_argument("--prove", action="store_true", help="give the verdicts of `check prove`")
            parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="where to write index.html")
        case "conformance":
            parser.selection()
            parser.add_argument(
                "--walks",
                type=_at_least(1),
                metavar="N",
                help="random walks (default: 10, or for a one-file test every transition)",
            )
            parser.add_argument("--steps", type=_at_least(1), metavar="N", help="in each walk (default: 1000)")
            parser.add_argument("--seed", type=_at_least(0), metavar="N", help="default: 0")
            parser.export_path()
        case "replay" | "export":
            parser.add_argument("trace", type=Path, metavar="TRACE")
            parser.add_argument("--actions-only", action="store_true", help="do not compare the recorded states")
            parser.specs("the one that the trace names")
            parser.changes()
            if command == "replay":
                parser.format()
            else:
                parser.add_argument("--to", type=str.lower, choices=["go", "itf", "quint", "mermaid"], required=True)
                parser.export_path()
    return parser


def _at_least(low: int, high: int = 2**31 - 1) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"\s*[+-]?\d{1,30}\s*", text) or int(text) < low:
            raise argparse.ArgumentTypeError(f"expected a whole number, {low} or more, not {text!r}")
        if int(text) > high:
            raise argparse.ArgumentTypeError(f"{text} is too large; the limit is {high:,}")
        return int(text)

    return read


_workers = _at_least(1, 256)


def _sized(name: str) -> Callable[[str], tuple[str, int]]:
    return lambda text: (name, _at_least(1)(text))


def _size(text: str) -> tuple[str, int]:
    name, equals, number = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=N, such as faults=0, not {text!r}")
    return name.strip().lower(), _at_least(0)(number)


def _folder(text: str) -> Path:
    if not text.strip():
        raise argparse.ArgumentTypeError("expected the name of a folder")
    return Path(os.path.expanduser(text))


def _address(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("expected `local`, or an address such as tcp://scheduler:8786")
    return text.strip()


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\s*(\d{1,6}(\.\d*)?|\.\d+)(e-\d+)?s?\s*", text):
        raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")
    return float(text.strip().removesuffix("s"))


def _bytes(text: str) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", text.lower())
    size = int(float(match[1]) * 1024 ** (" kmgt".index(match[2] or " "))) if match else 0
    if size < 1 << 20:
        raise argparse.ArgumentTypeError(f"expected a size of at least 1M, such as 500M or 4G, not {text!r}")
    return size
