"""Appendices have letters in every edition, and the steps of Appendix B's proofs hold."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp

import attnlib as al
from booktools.edition import build_edition
from booktools.notebooks import BOOK, ROOT, code_cells, named, prose, read, tagged

from .derived import derived, run_cells

CONFIG = f"""
execute: {{execute_notebooks: "off"}}
parse: {{myst_enable_extensions: [dollarmath]}}
bibtex_bibfiles: [works.bib]
latex: {{latex_documents: {{targetname: book.tex}}}}
sphinx:
  extra_extensions: [sphinx_proof]
  local_extensions:
    booktools.appendices: "{ROOT.as_posix()}"
    booktools.edition.builder: "{ROOT.as_posix()}"
    booktools.paper: "{ROOT.as_posix()}"
"""
CONTENTS = """
format: jb-book
root: book/index
parts:
  - {caption: Chapters, numbered: true, chapters: [file: book/one]}
  - caption: Appendices
    numbered: true
    chapters: [file: book/appendix/proof, file: book/appendix/more]
"""
PAGE = """# Page NAME

## Section NAME

```{prf:theorem}
:label: thm-NAME

$$
a = b
$$ (eq-NAME)
```

```{figure} /picture.png
:name: fig-NAME

A picture.
```

See {eq}`eq-more`, {prf:ref}`thm-more` and {numref}`fig-more`.
"""
NUMBERS = {"one": "1", "appendix/proof": "A", "appendix/more": "B"}
REFERENCES = "See (B.1), Theorem B.1 and Fig. B.1."


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    (folder / "book/appendix").mkdir(parents=True)
    files = {
        "_config.yml": CONFIG,
        "_toc.yml": CONTENTS,
        "works.bib": "",
        "book/index.md": "# Home",
    }
    files |= {f"book/{page}.md": PAGE.replace("NAME", page.split("/")[-1]) for page in NUMBERS}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    shutil.copy(BOOK / "_static/headline.png", folder / "picture.png")
    return folder


def build(source, output, builder):
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--path-output", output, "--builder", builder, "--warningiserror", "-q"]
    subprocess.run([*command, source, *options], check=True, capture_output=True)
    return output / "_build" / builder


def heading(number):
    return f"{number}. Page" if number.isdigit() else f"Appendix {number}. Page"


@pytest.mark.slow
def test_the_site_has_letters_and_keeps_them_when_rebuilt(source, tmp_path):
    for _ in range(2):
        site = build(source, tmp_path, "html")
        for page, number in NUMBERS.items():
            html = (site / f"book/{page}.html").read_text(encoding="utf-8")
            text = " ".join(re.sub(r"<[^>]*>", "", html).split())
            for form in ("{}.1. Section", "Theorem {}.1", "({}.1)", "Fig. {}.1 A picture"):
                assert form.format(number) in text
            assert heading(number) in text and REFERENCES in text
            assert "1. Page one" in text and "B. Page more" in text
            assert not re.search(r"[23]\. Page", text)
        (source / "book/one.md").touch()


@pytest.mark.slow
def test_the_readers_edition_has_letters(source, tmp_path):
    edition = build_edition(tmp_path, source).linked
    for page, number in NUMBERS.items():
        text = prose(read(edition / f"{page}.ipynb"))
        for form in ("## {}.1. Section", "**Theorem {}.1", r"\tag{{{}.1}}", "**Fig. {}.1"):
            assert form.format(number) in text
        assert f"# {heading(number)}" in text and "[Theorem B.1]" in text


@pytest.mark.slow
def test_latex_turns_to_letters_at_the_first_appendix(source, tmp_path):
    text = (build(source, tmp_path, "latex") / "book.tex").read_text(encoding="utf-8")
    before, after = text.split(r"\appendix")
    assert re.findall(r"\\chapter\{(.*)\}", before) == ["Page one"]
    assert re.findall(r"\\chapter\{(.*)\}", after) == ["Page proof", "Page more"]
    assert "Theorem 1.1" in before and "Theorem A.1" in after
    for counter in ("equation", "figure"):
        assert rf"\renewcommand{{\the{counter}}}{{\thechapter." in after


def test_the_cleared_equation_is_the_dyson_equation():
    names, one = derived("b-"), sp.eye(3)
    values = dict(zip(names.G.free_symbols, sp.primerange(2, 14), strict=True))
    G, C, c = names.G.subs(values), names.C.subs(names.a1, 3), names.c
    S, factor = names.L - sp.Symbol("nu") * names.J * G * names.J / c, one + G * C / c
    gap = G * (S + C * factor.inv() - G.inv()) * factor
    assert (((c - 1) * one + G * S) * factor - c * one - gap).applyfunc(sp.cancel).is_zero_matrix


@pytest.mark.parametrize("c", [0.2, 1, 3])
@pytest.mark.parametrize(("a1", "nu_perp"), [(0.8, 0.36), (0, 1), (-1, 0.02)])
@pytest.mark.parametrize("gamma", [0.05, 5])
def test_each_step_of_the_sign_test(gamma, a1, nu_perp, c):
    notebook = read(named("b-"))
    (search,) = (cell for cell in code_cells(notebook) if "def real_roots" in cell.source)
    names = run_cells([*tagged(notebook, "setup"), search])
    (G,) = filter(names["passes"], names["real_roots"](gamma, c, a1, nu_perp, starts=200))
    due = al.limit(c=c, gamma=gamma, a1=a1, nu=a1**2 + nu_perp, mu=[0])
    assert gamma * G[0, 0] == pytest.approx(1 - due.dof)

    J, signs, second = np.fliplr(np.diag([1, 0, 1])), np.diag([1, 1, -1]), np.diag([0, 1, 0])
    C = a1 * J + c * second
    T = C @ np.linalg.inv(np.eye(3) + G @ C / c)
    G_plus, T_plus = ((signs @ M + M @ signs) / 2 for M in (G, T))
    source = G @ (np.diag([gamma, 0, 0]) + T @ second @ T / c) @ G
    Psi = (np.kron(G @ T, G @ T) + nu_perp * np.kron(G @ J, G @ J)) / c

    np.testing.assert_allclose(T_plus, T @ (second + G_plus) @ T / c, atol=1e-7)
    np.testing.assert_allclose(G_plus.ravel(), source.ravel() + Psi @ G_plus.ravel(), atol=1e-7)
    assert G[0, 0] > 0 and T[1, 1] > 0
    assert -T[2, 2] >= T[1, 2] ** 2 / c and -G[2, 2] >= gamma * G[0, 2] ** 2
    assert np.linalg.eigvalsh(source + (Psi @ source.ravel()).reshape(3, 3)).min() > 0
    assert np.abs(np.linalg.eigvals(Psi)).max() < 1
