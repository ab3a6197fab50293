"""Running `make course` again corrects a course, and loses nothing that was done in it."""

import shutil
import subprocess
import sys

import nbformat
import pytest
from nbgrader.api import Gradebook

from booktools.course import library, record
from booktools.course.record import RECORD, Record
from booktools.course.seeds import EXAMPLES
from booktools.notebooks import BOOK, ROOT, read

from .courses import (
    NAME,
    RELEASE,
    SEED,
    SOURCE,
    WHEEL,
    hand_in,
    make_course,
    marks,
    nbgrader,
    solved,
)
from .test_course import graded

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning"),  # nbgrader's own
]
GUIDE = f"guides/{NAME}.ipynb"


@pytest.fixture
def course(tmp_path, monkeypatch):
    make_course(monkeypatch, tmp_path)
    return tmp_path


def files(folder):
    found = (path for path in folder.rglob("*.*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def correct(assignment):
    for notebook in (assignment.instructor, assignment.guide):
        notebook.cells[0].source += "\n\nCorrected."
    graded(assignment.instructor, "-check")[0].source += "  # Corrected."


def edit(path):
    notebook = read(path)
    notebook.cells[0].source += "\n\nDue on Friday."
    nbformat.write(notebook, path)


def says(path, words):
    return words in path.read_text("utf-8")


def test_a_second_run_changes_nothing_and_no_file_holds_the_seed(course, monkeypatch):
    before = files(course)
    make_course(monkeypatch, course, wheel="not-built-again.whl")
    assert files(course) == before
    assert not any(SEED.encode() in content for content in before.values())


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("seed", "cause"), [(None, "you gave none"), (SEED + "x", "other numbers")]
)
def test_another_seed_is_refused(course, monkeypatch, capsys, seed, cause, recorded):
    if not recorded:
        (course / RECORD).unlink()
    before = files(course)
    with pytest.raises(SystemExit):
        make_course(monkeypatch, course, seed)
    assert cause in capsys.readouterr().err
    assert files(course) == before


@pytest.mark.parametrize("seed", ["", "two words", "-1", "…", "x" * 101, *EXAMPLES])
def test_a_bad_seed_is_refused_before_anything_is_written(tmp_path, monkeypatch, capsys, seed):
    with pytest.raises(SystemExit):
        make_course(monkeypatch, tmp_path, seed)
    assert ("an example" if seed in EXAMPLES else "cannot be a seed") in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_page_s_seed_is_one_of_those_refused():
    page = (BOOK / "reference/instructors.md").read_text("utf-8")
    assert page.count("SEED=") == page.count(f"SEED={EXAMPLES[0]}") > 0


def test_a_short_seed_gets_a_warning(tmp_path, monkeypatch, capsys):
    make_course(monkeypatch, tmp_path, "2026")
    assert "so short a seed" in capsys.readouterr().out


def test_a_correction_reaches_the_gradebook_and_keeps_the_marks(course, monkeypatch, capsys):
    with open(course / "nbgrader_config.py", "a", encoding="utf-8") as config:
        config.write('c.Exchange.root = "ours"\n')
    nbgrader(course, "generate_assignment", NAME, "--force")
    hand_in(course, "ann", solved(course))
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        gradebook.add_student("ann")
        gradebook.add_submission(NAME, "ann")
        gradebook.find_grade("problem-1-written", NAME, NAME, "ann").manual_score = 4
        gradebook.db.commit()
    opened = read(course / SOURCE)  # running and saving it is no edit
    opened.metadata.language_info.version, opened.cells[1].execution_count = "3.11", 1
    nbformat.write(opened, course / SOURCE)
    before = files(course)

    make_course(monkeypatch, course, change=correct)
    changed = {path for path, content in files(course).items() if before.get(path) != content}
    assert changed == {SOURCE, RELEASE, GUIDE, RECORD, "gradebook.db"}
    assert all(says(course / path, "Corrected.") for path in (SOURCE, RELEASE, GUIDE))
    assert f"release_assignment {NAME} --force" in capsys.readouterr().out
    assert marks(course)["ann"]["score"] == "4.0"
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        assert "Corrected." in gradebook.find_source_cell("problem-3-check", NAME, NAME).source


@pytest.mark.parametrize("path", [SOURCE, RELEASE, GUIDE])
def test_an_edit_is_kept_and_the_correction_is_offered_once(course, monkeypatch, capsys, path):
    edit(course / path)
    make_course(monkeypatch, course)
    assert not (course / "updates").exists()

    make_course(monkeypatch, course, change=correct)
    assert f"Kept {path}" in capsys.readouterr().out
    assert says(course / path, "Friday") and says(course / "updates" / path, "Corrected.")
    assert says(course / SOURCE, "Corrected.") == (path != SOURCE)
    assert says(course / GUIDE, "Corrected.") == (path == RELEASE)  # it goes with its source

    shutil.rmtree(course / "updates")
    make_course(monkeypatch, course, change=correct)
    assert says(course / path, "Friday") and not (course / "updates").exists()

    (course / path).unlink()
    make_course(monkeypatch, course, change=correct)
    assert all(says(course / path, "Corrected.") for path in (SOURCE, RELEASE, GUIDE))


def test_an_assignment_in_use_keeps_its_cells_and_points(course, monkeypatch, capsys):
    def reweigh(assignment):
        graded(assignment.instructor, "-check")[0].metadata.nbgrader.points = 7

    hand_in(course, "ann", solved(course))
    before = files(course)
    make_course(monkeypatch, course, change=reweigh)
    assert "students may have it" in capsys.readouterr().out
    assert before.items() <= files(course).items()
    assert says(course / "updates" / SOURCE, '"points": 7')


def test_each_handout_holds_the_newest_wheel_and_says_how_to_install_it(course, monkeypatch):
    stale = Record.load(course)
    stale.library = "that of an earlier library"
    stale.save(course)
    make_course(monkeypatch, course, wheel=(newer := WHEEL.replace("-1-", "-2-")))
    nbgrader(course, "generate_assignment", NAME, "--force")
    handout = files(course / "release" / NAME)
    assert set(handout) == {f"{NAME}.ipynb", newer, library.REQUIREMENTS}
    assert newer.encode() in handout[library.REQUIREMENTS]
    assert says(course / RELEASE, library.INSTALL)


def test_a_course_from_before_records_is_updated_and_keeps_its_edits(tmp_path, monkeypatch):
    book, course, other = (tmp_path / name for name in ("book", "course", "other"))
    export = ["git", "archive", f"--output={book}.tar", record._LAST_WITHOUT_RECORD]
    if not shutil.which("git") or subprocess.run(export, cwd=ROOT).returncode:
        pytest.skip("needs the git history")
    shutil.unpack_archive(f"{book}.tar", book, filter="data")
    command = [sys.executable, "-m", "booktools.course", course, "--sheets-only"]
    subprocess.run([*command, f"--seed={EXAMPLES[0]}"], cwd=book, check=True)
    shutil.copytree(course, other)
    edit(course / GUIDE)
    settings = (course / "nbgrader_config.py").read_text("utf-8")

    make_course(monkeypatch, course, EXAMPLES[0], correct)
    assert says(course / SOURCE, "Corrected.") and says(course / RELEASE, "Corrected.")
    assert says(course / GUIDE, "Friday") and list(files(course / "updates")) == [GUIDE]
    assert says(course / "nbgrader_config.py", settings)
    hand_in(course, "ann", "")
    assert "Not graded" in marks(course)["ann"]["note"]  # so it has the plugins too

    monkeypatch.setattr(record, "_LAST_WITHOUT_RECORD", "0" * 40)  # as in a shallow clone
    before = files(other / "source")
    make_course(monkeypatch, other, EXAMPLES[0], correct)
    assert before.items() <= files(other / "source").items()
    assert says(other / "updates" / SOURCE, "Corrected.")
