"""The course edition: readable without MyST, free of solutions, and with checks that work."""

import re
import textwrap

import pytest

from booktools.course.assignments import TEXT_STUB
from booktools.course.chapters import chapter_assignments
from booktools.course.library import INSTALL
from booktools.notebooks import BOOK, chapters, read, tagged

from .derived import run_cells
from .test_exercises import SOLUTION

pytestmark = pytest.mark.slow
every_chapter = pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def course(reader_edition):
    assignments = chapter_assignments(reader_edition.standalone)
    return {path: notebook for one in assignments for path, notebook in one.notebooks().items()}


def edition(course, step, path):
    return course[f"{step}/{path.stem}/{path.name}"]


def hostile(check):
    """Return a student's variables, one for each word in `check`."""
    return dict.fromkeys(re.findall(r"\b[a-zA-Z]\w*", check.source), 0.3)


def graded(notebook, suffix):
    ids = [cell.metadata.get("nbgrader", {}).get("grade_id", "") for cell in notebook.cells]
    return [cell for cell, name in zip(notebook.cells, ids, strict=True) if name.endswith(suffix)]


@every_chapter
@pytest.mark.parametrize("step", ["source", "release"])
def test_the_lesson_is_the_reader_s_edition(course, reader_edition, step, path):
    def lesson(notebook):
        text = "\n".join(cell.source for cell in notebook.cells).split("### Exercise")[0]
        return re.sub("This notebook needs attnlib.*", "", text)

    notebook = edition(course, step, path)
    assert lesson(notebook) == lesson(read(reader_edition.standalone / path.relative_to(BOOK)))
    assert "## References" in notebook.cells[-1].source or "{cite:" not in str(read(path))
    assert INSTALL in tagged(notebook, "setup")[0].source
    assert not any("jupyter" in cell.metadata for cell in graded(notebook, "-answer"))


@every_chapter
def test_the_student_edition_holds_no_solution(course, path):
    instructor, student = edition(course, "source", path), edition(course, "release", path)
    assert not any(cell.get("outputs") for cell in student.cells)
    assert {cell.source for cell in graded(student, "-written")} == {TEXT_STUB}
    exercises = "\n".join(cell.source for cell in student.cells).split("### Exercise", 1)[1]
    assert "Solution" not in exercises and "SOLUTION" not in exercises
    for cell in graded(instructor, "-answer"):
        body = textwrap.dedent("\n".join(SOLUTION.search(cell.source)[0].splitlines()[1:-1]))
        assert not all(line.strip() in exercises for line in body.splitlines())


@every_chapter
def test_each_check_passes_with_the_solution_and_fails_with_the_stub(course, path):
    instructor, student = edition(course, "source", path), edition(course, "release", path)
    setup = tagged(read(path), "setup")
    cells = graded(instructor, "-answer"), graded(student, "-answer"), graded(student, "-check")
    assert len(cells[0]) == len(tagged(read(path), "check"))
    for solution, stub, check in zip(*cells, strict=True):
        name = re.search(r"@checking\(\s*(\w+)", check.source)[1]
        run_cells([check], hostile(check) | {name: run_cells([*setup, solution])[name]})
        with pytest.raises(AssertionError, match="is unanswered"):
            run_cells([*setup, stub, check])
