"""The modules of the language can be read in an order in which each needs only those before it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from checker import language

PACKAGE = language.__name__


def imported_by(path):
    """Also inside a function, or only for a type checker."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = ".".join(filter(None, [PACKAGE if node.level else None, node.module]))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def test_no_circle():
    paths = {f"{PACKAGE}.{path.stem}": path for path in Path(language.__file__).parent.glob("*.py")}
    needs = {module: set(imported_by(path)) & paths.keys() for module, path in paths.items()}
    order = list(TopologicalSorter(needs).static_order())  # a circle raises, and is named
    assert order.index(f"{PACKAGE}.shapes") < order.index(f"{PACKAGE}.annotations") < order.index(f"{PACKAGE}.records")
