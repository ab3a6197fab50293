"""Which cells read which names, found without running them."""

import dis
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import TYPE_CHECKING

from ..notebooks import code_cells, tags

if TYPE_CHECKING:
    from nbformat import NotebookNode

_HIDDEN = {"hide-input", "hide-cell", "remove-input", "remove-cell"}


@dataclass(frozen=True, eq=False)
class Cell:
    source: str
    tags: frozenset[str]
    binds: frozenset[str]
    reads: frozenset[str]  # before binding them, or in a function that may be called later

    @property
    def hidden(self) -> bool:
        return bool(self.tags & _HIDDEN) and "setup" not in self.tags

    def __str__(self) -> str:
        return f"the cell that opens with `{self.source.splitlines()[0][:60]}`"


def cells_of(notebook: "NotebookNode") -> list[Cell]:
    code = code_cells(notebook)
    return [Cell(cell.source, frozenset(tags(cell)), *names_in(cell.source)) for cell in code]


def names_in(source: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the global names that `source` binds, and those that it reads."""
    binds: set[str] = set()
    reads: set[str] = set()
    for step in dis.get_instructions(compile(source, "<cell>", "exec")):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL"):
            binds.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            reads |= {step.argval} - binds
        elif isinstance(step.argval, CodeType):
            runs_now = step.argval.co_name.startswith("<")  # a comprehension or a lambda
            reads |= set(_globals_in(step.argval)) - (binds if runs_now else set())
    return frozenset(binds), frozenset(reads)


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_in(step.argval)


def downstream(cells: list[Cell], changed: set[str]) -> list[Cell]:
    """Return the cells that bind the `changed` names, and all that follow from them."""
    found, stale = [], set(changed)
    for cell in cells:
        if cell.binds & changed or cell.reads & stale:
            found.append(cell)
            stale |= cell.binds
    return found


def faults(cells: list[Cell]) -> Iterator[str]:
    """Name each dependence that would surprise a reader who reruns one cell."""
    for name in sorted(set().union(*(cell.reads for cell in cells))):
        owners = [cell for cell in cells if name in cell.binds]
        readers = [cell for cell in cells if name in cell.reads]
        if len(owners) > 1:
            binders = " and ".join(map(str, owners))
            yield f"`{name}` is read by {readers[0]}, and bound by {binders}. Rename it."
        elif owners:
            yield from _hidden_uses(name, owners[0], readers)


def _hidden_uses(name: str, owner: Cell, readers: list[Cell]) -> Iterator[str]:
    for reader in readers:
        if owner.hidden and not reader.hidden:
            yield f"`{name}` is bound in a hidden cell, but read by {reader}, which is visible."
        elif "claims" in owner.tags - reader.tags:
            yield f"`{name}` is bound in a claims cell, which readers lack, but read by {reader}."
