"""Makes the explorer split states that are too few and too narrow to gain from it."""

import math
from contextlib import contextmanager
from unittest.mock import patch

from checker.engines.native import table, visited


@contextmanager
def always_split():
    """From the third state on, with a review of the choice whenever the table grows."""
    eager = {"_FIRST_BITS": 2, "_SPLIT_FROM": 1, "_REVIEW_FACTOR": 1, "_CHEAP_PARTS": -math.inf}
    with (
        patch.object(table, "_SPLIT_FROM_WORDS", 1),
        patch.multiple(visited, **eager, _WORTHWHILE=math.inf),
        patch.object(visited.Visited, "_is_wasteful", lambda self: False),
    ):
        yield
