"""Random specs, as source text. `writer` has the grammar; `families` and `edges` aim it for the soak test."""

from checker.loading.selection import Selection, configure, load
from random_models.writer import HEADER, Missing, Writer

__all__ = ["HEADER", "Missing", "Writer", "source", "system_of", "write_spec"]


def source(seed, *, wide=False, raising=False):
    """`wide` makes each row more than 64 bits. `raising` allows statements that can raise."""
    return Writer(seed, wide, raising).source()


def write_spec(folder, text):
    """Each text gets a file of its own, since Python remembers source lines by file name."""
    path = folder / f"spec{len(list(folder.glob('spec*.py')))}.py"
    path.write_text(text)
    return path


def system_of(folder, text, **sizes):
    [system], _ = configure(load(str(write_spec(folder, text))), Selection(sizes=sizes))
    return system
