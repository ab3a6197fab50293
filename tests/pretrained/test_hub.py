"""Real models from the Hugging Face hub."""

import nbclient
import nbformat
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.special import softmax

import attnlib as al

GPT2 = "openai-community/gpt2"


def on_the_hub(name, *values):
    return pytest.param(name, *values, marks=pytest.mark.hub(name))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        on_the_hub(GPT2, (768, 64)),
        on_the_hub("distilbert/distilgpt2", (768, 64)),
        on_the_hub("sentence-transformers/all-MiniLM-L6-v2", (384, 32)),
    ],
)
def test_heads_embeddings_and_vocabulary(name, shape):
    assert al.load_head(name, layer=5, head=11).key.shape == shape
    assert al.load_embeddings(name).shape == (len(al.load_vocabulary(name)), shape[0])


@pytest.mark.hub
def test_measure_runs_a_real_gpt2_layer():
    n, p, gamma = 128, 768, 10.0
    rows = np.random.default_rng(0).choice(50257, n, replace=False)
    X, spellings = al.load_embeddings(GPT2)[rows], al.load_vocabulary(GPT2)
    y = np.array([1.0 if spellings[row].startswith("Ġ") else -1.0 for row in rows])

    with safe_open(hf_hub_download(GPT2, "model.safetensors"), "numpy") as file:
        weight, bias = (file.get_tensor(f"h.0.attn.c_attn.{kind}") for kind in ("weight", "bias"))
    query, key, value = (X @ weight + bias).reshape(n, 3, 12, 64).transpose(1, 2, 0, 3)
    scores = np.where(np.tri(n), query @ key.mT / 8, -np.inf)
    A = np.hstack(softmax(scores, axis=-1) @ value) * n / np.sqrt(p)
    residuals = gamma * np.linalg.solve(A @ A.T / n + gamma * np.eye(n), y)

    found = al.measure(al.load_layer(GPT2, layer=0), X, y, gamma)
    assert found.train_error == pytest.approx(np.mean(residuals**2))


@pytest.mark.hub
@pytest.mark.slow
def test_a_first_download_adds_no_output_to_a_checked_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    cell = nbformat.v4.new_code_cell(f"import attnlib; attnlib.load_vocabulary({GPT2!r});")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert list(tmp_path.rglob("tokenizer.json"))
    assert [output for output in cell.outputs if output.get("name") != "stderr"] == []  # as nbval
