"""A Sphinx extension that gives the PDF the same numbers and links as the site."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx_exercise.nodes import is_exercise_enumerable_node

_PART_NUMBER = re.compile(r"^Part [IVX]+\. ")


# Under parts, LaTeX needs a depth of 2 to number equations by chapter, but Sphinx would then
# number theorems by section. So Sphinx assigns its numbers at depth 1, and LaTeX gets 2.
def before_numbering(app: Sphinx, _: object) -> None:
    app.config.numfig_secnum_depth = 1


def before_writing(app: Sphinx, doctree: nodes.document, _: str) -> None:
    if app.builder.format != "latex":
        return
    app.config.numfig_secnum_depth = 2
    for title in doctree.findall(nodes.title):
        if _PART_NUMBER.match(title.astext()):  # LaTeX numbers the parts itself
            title[:] = [nodes.Text(_PART_NUMBER.sub("", title.astext()))]
    # sphinx-exercise labels an exercise under another name than the one that {ref} links to.
    for exercise in list(doctree.findall(is_exercise_enumerable_node)):
        label = (
            rf"\phantomsection\label{{\detokenize{{{exercise['docname']}:{exercise['label']}}}}}"
        )
        exercise.parent.insert(
            exercise.parent.index(exercise), nodes.raw("", label, format="latex")
        )


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("env-updated", before_numbering)
    app.connect("doctree-resolved", before_writing)
    return {"parallel_read_safe": True}
