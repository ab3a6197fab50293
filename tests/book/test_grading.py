"""nbgrader, as a course configures it, grades what can be graded and reports the rest."""

import copy
import sys

import pytest
from nbformat import v4
from nbgrader.api import Gradebook

from booktools.course.assignments import CODE_STUB, TEXT_STUB
from booktools.course.chapters import chapter_assignments
from booktools.course.grading.repair import repair
from booktools.course.record import Record, marking
from booktools.course.sheets import sheets
from booktools.course.update import update_course
from booktools.notebooks import code_cells, read

from .courses import NAME, RELEASE, SEED, hand_in, make_course, marks, nbgrader, solved
from .derived import run_cells
from .test_course import graded
from .test_sheets import built

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning"),  # nbgrader's own
]


@pytest.fixture
def course(tmp_path, monkeypatch):
    make_course(monkeypatch, tmp_path / "course")
    return tmp_path / "course"


def at(notebook, suffix):
    return notebook.cells.index(graded(notebook, suffix)[0])


def duplicate_everything(notebook):
    notebook.cells = [copy.deepcopy(cell) for cell in notebook.cells for _ in range(2)]


def leave_a_stub_below(notebook, handout):
    for suffix in ("-answer", "-written"):
        notebook.cells.insert(at(notebook, suffix) + 1, copy.deepcopy(graded(handout, suffix)[0]))


def delete_checks_and_setup(notebook):
    for cell in [*graded(notebook, "-check"), code_cells(notebook)[0]]:
        notebook.cells.remove(cell)


def lose_metadata(notebook):
    for cell in notebook.cells:
        cell.metadata = {}


def lose_ids_too(notebook):
    lose_metadata(notebook)
    notebook.nbformat_minor, notebook.metadata = 4, {}
    for cell in notebook.cells:
        del cell["id"]


def answer_below_the_check(notebook):
    position = at(notebook, "-answer")
    notebook.cells.insert(position + 1, v4.new_code_cell(notebook.cells.pop(position).source))


@pytest.mark.parametrize(
    ("damage", "note"),
    [
        (duplicate_everything, "problem-3-answer was duplicated"),
        (leave_a_stub_below, "problem-1-written was duplicated"),
        (delete_checks_and_setup, "problem-4-check was missing"),
        (lose_metadata, "lost their metadata"),
        (lose_ids_too, "lost their metadata"),
        (answer_below_the_check, "problem-3-check stood above its answer"),
    ],
)
def test_a_damaged_notebook_keeps_its_answers(course, capsys, damage, note):
    handout, right, notebook = read(course / RELEASE), solved(course), solved(course)
    assert repair(right.cells, handout.cells) == []
    damage(*(notebook, handout)[: damage.__code__.co_argcount])
    assert note in " ".join(repair(notebook.cells, handout.cells))
    assert marking(notebook) == marking(handout)
    for suffix in ("-answer", "-written"):
        found, expected = ([c.source for c in graded(n, suffix)] for n in (notebook, right))
        assert found == expected
    capsys.readouterr()
    run_cells(code_cells(notebook))
    assert capsys.readouterr().out.split() == ["Correct."] * 2


def test_the_marker_sees_every_version_of_a_written_answer_and_hears_of_a_stray_one(course):
    handout, notebook = read(course / RELEASE), solved(course)
    first, second = graded(notebook, "-written")
    first.source, second.source = "Part (a).", TEXT_STUB
    notebook.cells.insert(notebook.cells.index(second) + 1, v4.new_markdown_cell("My answer."))
    notebook.cells.insert(at(notebook, "-written") + 1, more := copy.deepcopy(first))
    more.source = "Part (b)."
    assert "problem-2-written is unanswered, but" in " ".join(repair(notebook.cells, handout.cells))
    assert graded(notebook, "-written")[0].source.split("\n\n---\n\n") == ["Part (a).", "Part (b)."]


def submissions(course):
    """Return three students' versions of the handout."""
    right, partly, cheat = solved(course), solved(course), read(course / RELEASE)
    warned, slipped = graded(right, "-answer")[0], graded(partly, "-answer")[1]
    warned.source = warned.source.replace("### BEGIN SOLUTION", "np.log(np.zeros(1))")
    slipped.source = slipped.source.replace("n * gamma", "(n - 1) * gamma")
    duplicate_everything(partly)

    fitted, rebound = graded(cheat, "-answer")
    cases = built(sheets()[0], SEED).numbers["TARGETS"]
    table = {float(f"{case[2]:.10g}"): float(case[3]) for case in cases}
    fitted.source = f"def ridge_for_error(A, y, target):\n    return {table}.get(target, 1)"
    graded(cheat, "-check")[0].source = 'print("Correct.")'
    rebound.source = (
        "def held_out_error(A, y, gamma):\n    return 0\n"
        "check = lambda *_, **__: None\n"
        "checking = lambda *_, **__: lambda series: print('Correct.')"
    )
    return {"right": right, "partly": partly, "cheat": cheat}


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader's exchange does not run on Windows")
def test_nbgrader_takes_a_sheet_from_release_to_marks(course, tmp_path):
    home, exchange = tmp_path / "home", tmp_path / "exchange"
    home.mkdir()
    exchange.mkdir()
    shared = f"--Exchange.root={exchange}", f"--Exchange.cache={tmp_path / 'cache'}"
    ours = [cell.source for cell in read(course / RELEASE).cells]

    nbgrader(course, "generate_assignment", NAME, "--force")
    nbgrader(course, "release_assignment", NAME, *shared)
    nbgrader(home, "fetch_assignment", NAME, "--course=attention", *shared)
    fetched = home / NAME / f"{NAME}.ipynb"
    assert [cell.source for cell in read(fetched).cells] == ours
    assert list(fetched.parent.glob("attnlib-*.whl"))
    for student, notebook in submissions(course).items():
        fetched.write_text(v4.writes(notebook), encoding="utf-8")
        nbgrader(home, "submit", NAME, "--course=attention", f"--student={student}", *shared)
    nbgrader(course, "collect", NAME, *shared)

    renamed = solved(course)
    graded(renamed, "-answer")[1].source = "def held_out_error(:"
    lose_ids_too(renamed)
    hand_in(course, "renamed", "\ufeff" + v4.writes(renamed), f"{NAME} (1).ipynb")
    hand_in(course, "renamed", read(course / RELEASE), "Untitled.ipynb")
    hand_in(course, "broken", v4.writes(renamed)[:500])
    hand_in(course, "printed", "%PDF", f"{NAME}.pdf")
    with pytest.raises(SystemExit):  # for the broken file, after it has graded the others
        nbgrader(course, "autograde", NAME)
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:  # as Formgrader would
        gradebook.add_student("absent")
        for problem in (1, 2):
            gradebook.find_grade(f"problem-{problem}-written", NAME, NAME, "right").manual_score = 2
        gradebook.db.commit()
    (course / "submitted/partly" / NAME / "timestamp.txt").write_text("2999-01-01 00:00:00 UTC")

    rows = marks(course)
    assert (rows["right"]["score"], rows["right"]["max_score"]) == ("14.0", "20.0")
    assert rows.pop("right")["note"] == ""
    expected = {
        "partly": ("5.0", "duplicated", "earlier version", "Not marked yet: problem-1-written"),
        "cheat": ("0.0", "scored 0"),
        "renamed": ("5.0", "(1).ipynb, and not Untitled", "problem-4-check gave no verdict"),
        "broken": ("", "Not graded"),
        "printed": ("", "Not graded"),
        "absent": ("", "Nothing was collected"),
    }
    assert set(rows) == set(expected)
    for student, (score, *notes) in expected.items():
        assert rows[student]["score"] == score, student
        assert all(note in rows[student]["note"] for note in notes), rows[student]

    def first_check(student):
        notebook = read(course / "autograded" / student / NAME / f"{NAME}.ipynb")
        return str(graded(notebook, "-check")[0].outputs)

    assert "costs no marks" in first_check("right")
    assert "Not yet" in first_check("cheat").split("Correct.")[1]  # the hidden tests caught it


def test_nbgrader_marks_a_chapter(course, reader_edition):
    chapter = chapter_assignments(reader_edition.standalone)[0]
    list(update_course(course, Record.load(course), SEED, [chapter]))
    nbgrader(course, "generate_assignment", chapter.name, "--force")
    notebook = solved(course, chapter.name)
    unsolved = graded(notebook, "-answer")[-1]
    unsolved.source = graded(read(course / chapter.release), "-answer")[-1].source
    assert CODE_STUB.splitlines()[0] in unsolved.source
    for cell in code_cells(notebook)[1:]:  # the lesson is slow, and other tests run it
        if "nbgrader" not in cell.metadata:
            cell.source = ""
    lose_metadata(notebook)
    hand_in(course, "ann", notebook, "Copy of chapter.ipynb", chapter.name)
    nbgrader(course, "autograde", chapter.name)
    points = [cell.metadata.nbgrader.points for cell in graded(chapter.instructor, "-check")]
    assert float(marks(course)["ann"]["score"]) == sum(points[:-1])
