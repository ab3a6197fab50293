"""Run a chapter's sympy derivation, so that tests can compare its results with attnlib."""

import functools
from types import SimpleNamespace

import matplotlib

from booktools.notebooks import named, read, tagged


def run_cells(cells, namespace=None):
    namespace = {"display": lambda *_: None} if namespace is None else namespace
    with matplotlib.rc_context():
        for cell in cells:
            exec(cell.source, namespace)
    return namespace


@functools.cache
def derived(chapter):
    """Return the names that the cells tagged `setup` and `derivation` define, as attributes."""
    return SimpleNamespace(**run_cells(tagged(read(named(chapter)), "setup", "derivation")))
