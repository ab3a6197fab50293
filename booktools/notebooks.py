"""Find the book's notebooks and read their cells."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from . import ROOT as ROOT

if TYPE_CHECKING:  # nbformat takes a second to import, and each kernel under test imports this file
    from nbformat import NotebookNode

# A progress bar is not a reproducible output. The hub's download bar has its own switch.
NO_PROGRESS_BARS = {"TQDM_DISABLE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
BOOK = ROOT / "book"
EDITION = ROOT / "_build/notebooks"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3", "file_extension": ".py"},
}
_MARKER = re.compile(r"\n *### (BEGIN|END) SOLUTION")


def all_notebooks() -> list[Path]:
    return sorted(path for path in BOOK.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def chapters() -> list[Path]:
    """Return the numbered chapters, in order."""
    return [path for path in all_notebooks() if path.name[:2].isdigit()]


def named(prefix: str) -> Path:
    """Return the one notebook whose name starts with `prefix`, such as "05" or "index"."""
    found = [path for path in all_notebooks() if path.name.startswith(prefix)]
    if len(found) != 1:
        names = ", ".join(path.stem for path in all_notebooks())
        raise ValueError(f"{prefix!r} matches {len(found)} notebooks; choose one of {names}.")
    return found[0]


def read(path: Path) -> NotebookNode:
    import nbformat

    return nbformat.read(path, as_version=4)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def prose(notebook: NotebookNode) -> str:
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def tagged(notebook: NotebookNode, *wanted: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if set(wanted) & set(tags(cell))]


def markdown_cell(text: str, cell_id: str) -> NotebookNode:
    import nbformat

    return nbformat.v4.new_markdown_cell(text, id=cell_id)


def without_markers(answer: str) -> str:
    """Drop the lines that tell nbgrader where a solution begins and ends."""
    return _MARKER.sub("", answer)
