"""Settings that the unit tests, the doctests and the notebooks share."""

import functools
import os

import numpy as np
import pytest
from hypothesis import settings

import attnlib as al
from booktools.notebooks import NO_PROGRESS_BARS, read, tagged

os.environ.update(NO_PROGRESS_BARS)

settings.register_profile("book", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("book")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(al=al, np=np)


def pytest_collection_modifyitems(items):
    if os.environ.get("ATTNLIB_REQUIRE_HUB"):
        return
    for item in items:
        needs_hub = item.get_closest_marker("hub") or _file_needs_hub(item.path)
        if needs_hub and (reason := _hub_failure()):
            item.add_marker(pytest.mark.skip(reason=reason))


@functools.cache
def _file_needs_hub(path):
    if path.suffix == ".ipynb":
        return bool(tagged(read(path), "hub"))
    return path.parent.name == "_pretrained"


@functools.cache
def _hub_failure():
    try:
        al.load_head("openai-community/gpt2", layer=0, head=0)
    except (ConnectionError, ValueError) as error:
        return f"needs the Hugging Face hub: {error}"
    return None
