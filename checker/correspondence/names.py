"""Picks the names of Go functions and files out of a label or a docstring."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FILE = re.compile(r"(?:[\w.-]+/)*[\w-]+\.go\b")
_NAME = re.compile(r"(?<![\w./{`-])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*(?![\w/-])")
_POINTER = re.compile(r"\(\*?(\w+)\)\.")
_JOINT = re.compile(r",? and |, ")
_METHOD = re.compile(r"(\w+\.)?[A-Z]\w*\.\w+")
_LOWER_CAMEL = re.compile(r"[a-z]+[A-Z]\w*")


class Name(NamedTuple):
    text: str
    # If not, it is a word in a sentence, and counts only if a table has such a function.
    is_certain: bool
    # If it takes its type from the name before it: as it is written, since it may also be a plain function.
    word: str = ""


def files_in(text: str) -> list[str]:
    return _FILE.findall(text)


def in_label(label: str) -> Iterator[Name]:
    """In `Context.AddPod, UpdatePod`, the second is of the type of the first. A file may come before them."""
    text = _plain(label).strip(" :")
    if all(_NAME.fullmatch(part) for part in _JOINT.split(text)):
        receiver = ""
        for part in _JOINT.split(text):
            receiver = part.rpartition(".")[0] or receiver
            yield Name(f"{receiver}.{part}", True, part) if receiver and "." not in part else Name(part, True)
    else:
        yield from in_prose(text)


def in_prose(prose: str) -> Iterator[Name]:
    text, receiver, end = _plain(prose), "", 0
    for found in _NAME.finditer(text):
        word, is_first = found[0], found.start() == 0
        if "." in word:
            receiver = word.rpartition(".")[0] if _METHOD.fullmatch(word) else ""
            yield Name(word, is_first and bool(receiver))
        elif receiver and _JOINT.fullmatch(text[end : found.start()]) and word != word.lower():
            yield Name(f"{receiver}.{word}", False, word)
        elif word == "and":
            continue
        else:
            receiver = ""
            if _LOWER_CAMEL.fullmatch(word):
                yield Name(word, is_first)
        end = found.end()


def _plain(text: str) -> str:
    return " ".join(_POINTER.sub(r"\1.", _FILE.sub(" ", text)).replace("()", "").split())
