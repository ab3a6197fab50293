"""Exercises have one form, and their checks tell right answers from wrong ones."""

import re

import pytest

from booktools.notebooks import chapters, read, tagged, tags

from .derived import run_cells

SOLUTION = re.compile(r"### BEGIN SOLUTION.*?### END SOLUTION", re.DOTALL)
HEADER = re.compile(
    r"`{3,}\{exercise\} .+\n:label: (?P<label>[\w-]+)\n\n"
    r"\*\*(?P<kind>Pen|Computer) · (easy|medium|hard)\.\*\*"
)


def exercises():
    for path in chapters():
        notebook = read(path)
        for index, cell in enumerate(notebook.cells):
            if "{exercise}" in cell.source:
                cells = notebook.cells[index : index + 4]
                yield pytest.param(tagged(notebook, "setup"), cells, id=f"{path.stem}-cell{index}")


EXERCISES = list(exercises())
CODING = [case for case in EXERCISES if "answer" in tags(case.values[1][1])]


def test_the_book_has_enough_exercises():
    assert len(EXERCISES) >= 50
    assert len(CODING) >= 25


@pytest.mark.parametrize(("setup", "cells"), EXERCISES)
def test_exercise_is_marked_and_has_a_folded_solution(setup, cells):
    header = HEADER.match(cells[0].source)
    assert header, cells[0].source
    if header["kind"] == "Computer":
        assert "answer" in tags(cells[1]) and "check" in tags(cells[2])
        assert SOLUTION.search(cells[1].source)
    solution = cells[3 if header["kind"] == "Computer" else 1].source
    assert re.match(rf"`{{3,}}\{{solution\}} {header['label']}\n:class: dropdown\n", solution)
    assert solution.endswith("```")


@pytest.mark.parametrize(("setup", "cells"), CODING)
def test_check_needs_only_the_setup_cell_and_refuses_a_wrong_answer(setup, cells, capsys):
    _, answer, check, _ = cells
    run_cells([*setup, answer, check])
    assert "Correct." in capsys.readouterr().out

    namespace = run_cells(setup)
    exec(SOLUTION.sub("return 0.123", answer.source), namespace)
    with pytest.raises(AssertionError, match="Not yet"):
        run_cells([check], namespace)
