"""Write the chapters as an nbgrader course: instructors' in source/, students' in release/."""

import argparse
import copy
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors

from .notebooks import chapters, read, tags
from .numbering import full_reference, label_names
from .plain_markdown import cited_keys, to_plain
from .repository import with_address

_POINTS = {"easy": 1, "medium": 2, "hard": 3}
_EXERCISE = re.compile(
    r"\{exercise\}.*?:label: (\S+).*?\*\*(Pen|Computer) · (\w+)\.\*\*", re.DOTALL
)
_CONFIG = """c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "attention"
c.Execute.timeout = 300  # a cell may run a simulation, or download a model
"""


def instructor_edition(chapter: NotebookNode) -> NotebookNode:
    cells, label, kind, points = [], "", "", 0
    for original in chapter.cells:
        cell = copy.deepcopy(original)
        cell.metadata = {}
        if exercise := _EXERCISE.search(cell.source):
            label, kind, points = exercise[1], exercise[2], _POINTS[exercise[3]]
        if "answer" in tags(original):
            _grade(cell, f"{label}-answer", solution=True)
        elif "check" in tags(original):
            _grade(cell, f"{label}-check", solution=False, points=points)
        elif "{solution}" in cell.source:
            if kind == "Computer":
                prompt = "Say in a few lines how your code works and what it shows."
                cells.append(_markdown(prompt, f"{cell.id}-prompt"))
            _grade(cell, f"{label}-written", solution=True, points=points if kind == "Pen" else 1)
        elif label and cell.cell_type == "code":
            continue  # it asserts the numbers of a solution, and so would give them away
        cell.source = (
            to_plain(cell.source) if cell.cell_type == "markdown" else with_address(cell.source)
        )
        cells.append(cell)
        if figure := original.metadata.get("mystnb", {}).get("figure"):
            caption = f"**{label_names()[figure['name']]}.** {to_plain(figure['caption'])}"
            cells.append(_markdown(caption, f"{cell.id}-caption"))
    if keys := cited_keys("\n".join(cell.source for cell in chapter.cells)):
        works = "\n".join(sorted(f"- {full_reference(key)}" for key in keys))
        cells.append(_markdown(f"## References\n\n{works}", "references"))
    return nbformat.v4.new_notebook(cells=cells, metadata=chapter.metadata)


def student_edition(instructor: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(instructor)
    resources: dict[str, Any] = {}
    for step in (
        "LockCells",
        "ClearSolutions",
        "ClearOutput",
        "ComputeChecksums",
        "CheckCellMetadata",
    ):
        notebook, resources = getattr(preprocessors, step)().preprocess(notebook, resources)
    return notebook


def write_course(folder: Path) -> None:
    for path in chapters():
        instructor = instructor_edition(read(path))
        for step, notebook in (("source", instructor), ("release", student_edition(instructor))):
            target = folder / step / path.stem / path.name
            target.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(notebook, target)
    if not (config := folder / "nbgrader_config.py").exists():
        config.write_text(_CONFIG)


def _markdown(text: str, cell_id: str) -> NotebookNode:
    return nbformat.v4.new_markdown_cell(text, id=cell_id)


def _grade(cell: NotebookNode, name: str, *, solution: bool, points: int | None = None) -> None:
    cell.metadata["nbgrader"] = {
        "schema_version": 3,
        "grade_id": name,
        "solution": solution,
        "grade": points is not None,
        "locked": not solution,
        "task": False,
    } | ({} if points is None else {"points": points})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    destination = parser.parse_args().folder
    write_course(destination)
    print(f"Instructors: {destination / 'source'}\nStudents: {destination / 'release'}")
