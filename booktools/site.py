"""A Sphinx extension that fits the committed notebooks to the site and to the PDF."""

import json
import os
import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from .repository import repository_url, with_address

_MARKER = re.compile(r"\s*### (BEGIN|END) SOLUTION")


def add_launch_buttons(_: Sphinx | None, config: Config) -> None:
    url = repository_url()
    services = {
        "colab_url": "https://colab.research.google.com",
        "binderhub_url": "https://mybinder.org",
    }
    config.html_theme_options.update(
        repository_url=url or "",
        repository_branch=os.environ.get("BOOK_BRANCH", "main"),
        use_repository_button=url is not None,
        launch_buttons=(services | {"notebook_interface": "jupyterlab"}) if url else {},
    )


def show_answers(app: Sphinx, docname: str, source: list[str]) -> None:
    """Drop the grader's markers from the answers, and unfold them on paper."""
    if not str(app.env.doc2path(docname)).endswith(".ipynb"):
        return
    notebook = json.loads(with_address(source[0]))
    for cell in notebook["cells"]:
        if "answer" in cell["metadata"].get("tags", []):
            cell["source"] = [line for line in cell["source"] if not _MARKER.match(line)]
            cell["source"][-1] = cell["source"][-1].rstrip("\n")
            if app.builder.format == "latex":
                cell["metadata"]["tags"].remove("hide-cell")
    source[0] = json.dumps(notebook)


def address_downloads(app: Sphinx, error: Exception | None) -> None:
    for path in [] if error else Path(app.outdir, "_sources").rglob("*.ipynb"):
        path.write_text(with_address(path.read_text(encoding="utf-8")), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", add_launch_buttons)
    app.connect("source-read", show_answers)
    app.connect("build-finished", address_downloads)
    return {"parallel_read_safe": True}
