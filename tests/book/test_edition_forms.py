"""How the reader's edition writes each MyST form, shown on a small book with a public address."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from booktools.edition import build_edition
from booktools.notebooks import BOOK, METADATA, ROOT, read
from booktools.repository import FROM_CLONE

pytestmark = pytest.mark.slow
CONFIG = f"""
execute: {{execute_notebooks: "off"}}
parse: {{myst_enable_extensions: [amsmath, dollarmath]}}
bibtex_bibfiles: [works.bib]
sphinx:
  extra_extensions: [sphinx_proof, sphinx_exercise]
  local_extensions:
    booktools.edition.builder: "{ROOT.as_posix()}"
    booktools.quiz: "{ROOT.as_posix()}"
  config: {{bibtex_reference_style: author_year}}
"""
CONTENTS = """
format: jb-book
root: book/index
parts: [{numbered: true, chapters: [file: book/a/first, file: book/b/second]}]
"""
FIRST = r"""# First

```{prf:lemma} On $\nu$
:label: lem

$$
a > b % a remark
+ c
$$ (eq-one)
```
"""
SECOND = r"""# Second

## Größe

By {prf:ref}`lem` and {eq}`eq-one`, as {cite:t}`work` knew, 2 \* 3 costs \$6.

| Norm | Value |
|---|---|
| $\|x\|$ | 1 |

````{admonition} Try it
1. Predict.
2. Run:
   ```python
   n = 3
   ```
```{admonition} Why $a < b$
:class: dropdown
Because.
```
````

```{quiz}
:right: 2

Which is $c$?

- $n/p$

  That is its inverse.
- $p/n$

  Dimensions per token.
```

```{only} html
Press the button.
```

```{only} not html
Read on.
```

```{figure} picture.png
:name: fig-file
:alt: A picture

From a file.
```
"""


def build(folder, second):
    source = folder / "source"
    pages = {"index": "# Home\n\n```{bibliography}\n```", "a/first": FIRST, "b/second": second}
    for name, text in pages.items():
        cells = [new_markdown_cell(text, id="prose"), new_code_cell(f"advice = '{FROM_CLONE}'")]
        path = source / f"book/{name}.ipynb"
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells, metadata=METADATA), path)
    shutil.copy(BOOK / "_static/headline.png", source / "book/b/picture.png")
    works = "@misc{work, author={Ada Lovelace}, title={Notes}, year={1843}}"
    for name, text in {"_config.yml": CONFIG, "_toc.yml": CONTENTS, "works.bib": works}.items():
        (source / name).write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_REPOSITORY", "https://github.com/owner/book")
        return build_edition(folder / "scratch", source)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return build(tmp_path_factory.mktemp("small"), SECOND)


def text(path):
    return "\n".join(cell.source for cell in read(path).cells)


def test_a_boxed_equation_is_one_line_with_the_site_s_number(small):
    first = text(small.linked / "a/first.ipynb")
    assert r"**Lemma 1.1 (On $\nu$)**" in first
    assert r"> $$\begin{equation*} a > b + c \tag{1.1} \end{equation*}$$" in first


@pytest.mark.parametrize(
    "expected",
    [
        "## 2.1. Größe",
        "[Lemma 1.1](../a/first.ipynb#cell-id=prose_) and [(1.1)](../a/first.ipynb#cell-id=prose_)",
        "as Lovelace [[1843](../index.ipynb#",
        "Ada Lovelace. Notes. 1843.",
        r"2 \* 3 costs \$6.",
        r"| $\vert{}x\vert{}$ | 1 |",
        "> **Try it**\n>\n> 1. Predict.\n> 2. Run:\n>\n>    ```python\n>    n = 3\n>    ```",
        "> <details>\n> <summary><b>Why $a &lt; b$</b></summary>\n>\n> Because.\n>\n> </details>",
        "> Which is $c$?\n>\n> 1. $n/p$\n> 2. $p/n$\n>\n> <details>\n> <summary><b>Answer</b>",
        "> 1. **No.** That is its inverse.\n> 2. **Yes.** Dimensions per token.",
        "Read on.",
        '<img alt="A picture" src="data:image/png;base64,',
        "**Fig. 2.1** From a file.",
        'Run: %pip install "attnlib[notebooks] @ git+https://github.com/owner/book"',
    ],
)
def test_form(small, expected):
    assert expected in text(small.linked / "b/second.ipynb")


def test_what_is_only_for_the_site_is_left_out(small):
    assert "Press the button" not in text(small.linked / "b/second.ipynb")


def test_a_standalone_notebook_links_to_the_site(small):
    link = "[Lemma 1.1](https://owner.github.io/book/book/a/first.html#lem)"
    assert link in text(small.standalone / "b/second.ipynb")


@pytest.mark.parametrize(
    ("fault", "message"),
    [("{ref}`nowhere`", "undefined label: 'nowhere'"), ("a[^1]\n\n[^1]: b", "a footnote")],
    ids=["broken reference", "unknown form"],
)
def test_a_fault_stops_the_build_and_is_named(tmp_path, fault, message):
    with pytest.raises(RuntimeError, match=message):
        build(tmp_path, f"# Second\n\n{fault}")
