"""The course edition: readable without MyST, free of solutions, and gradable by nbgrader."""

import re
import shutil
import subprocess
import sys
import textwrap

import nbformat
import pytest
from nbgrader.api import Gradebook

from booktools.course import write_course
from booktools.notebooks import chapters, read, tagged
from booktools.plain_markdown import to_plain

from .derived import run_cells
from .test_exercises import SOLUTION

every_chapter = pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write_course(folder)
    return folder


def edition(course, step, path):
    return read(course / step / path.stem / path.name)


def graded(notebook, suffix):
    ids = [cell.metadata.get("nbgrader", {}).get("grade_id", "") for cell in notebook.cells]
    return [cell for cell, name in zip(notebook.cells, ids, strict=True) if name.endswith(suffix)]


@every_chapter
@pytest.mark.parametrize("step", ["source", "release"])
def test_no_myst_is_left(course, step, path):
    for cell in edition(course, step, path).cells:
        if cell.cell_type == "markdown":
            myst = r"[`:]{3}\{|\{[\w:]+\}`|^:\w+:|^\([\w-]+\)=|\$\$ *\(|\]\(#?[\w-]+\)"
            assert not re.search(myst, cell.source, re.MULTILINE), cell.source


@every_chapter
def test_the_student_edition_holds_no_solution(course, path):
    instructor, student = edition(course, "source", path), edition(course, "release", path)
    assert not any(cell.get("outputs") for cell in student.cells)
    assert {cell.source for cell in graded(student, "-written")} == {"YOUR ANSWER HERE"}
    exercises = "\n".join(cell.source for cell in student.cells).split("## Exercises")[1]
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
        run_cells([*setup, solution, check])
        with pytest.raises(NotImplementedError):
            run_cells([*setup, stub, check])


def test_nbgrader_marks_an_assignment(course, tmp_path):
    path = chapters()[0]
    shutil.copytree(course, tmp_path, dirs_exist_ok=True)

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    nbgrader("generate_assignment", path.stem, "--force")
    # The student hands in our release notebook, having solved all but the last coding exercise.
    submission, instructor = edition(course, "release", path), edition(course, "source", path)
    for stub, solution in list(
        zip(graded(submission, "-answer"), graded(instructor, "-answer"), strict=True)
    )[:-1]:
        stub.source = solution.source
    folder = tmp_path / "submitted/student" / path.stem
    folder.mkdir(parents=True)
    nbformat.write(submission, folder / path.name)
    nbgrader("autograde", path.stem)

    points = [cell.metadata.nbgrader.points for cell in graded(instructor, "-check")]
    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as gradebook:
        marked = gradebook.find_submission(path.stem, "student")
        assert (marked.code_score, marked.max_code_score) == (sum(points[:-1]), sum(points))


def test_translation():
    text = "```{prf:definition} Tokens\n:label: def-tokens\n\n$$\nx\n$$ (eq-tokens)\n```\n"
    assert "**Definition 1.1 (Tokens)**\n\n$$\nx \\tag{1.1}\n$$" in to_plain(text)
    assert to_plain("{cite:p}`cheng2013spectrum`") == "(Cheng and Singer, 2013)"
    with pytest.raises(ValueError, match="cannot translate"):
        to_plain("```{margin}\ntext\n```")
