import json
import os
import subprocess
import sys

import ml_dtypes
import nbclient
import nbformat
import numpy as np
import pytest
from safetensors.numpy import save_file

import attnlib as al

rng = np.random.default_rng(0)
QUERY, KEY, VALUE = rng.integers(-8, 8, (3, 6, 6)).astype(np.float32)  # (input, output)
GPT2 = {"model_type": "gpt2", "n_layer": 2, "n_head": 3}
FUSED = {"h.1.attn.c_attn.weight": np.hstack([QUERY, KEY, VALUE])}
LAYOUTS = {
    "gpt2": (GPT2, FUSED),
    "prefixed-bfloat16": (
        GPT2,
        {f"transformer.{name}": value.astype(ml_dtypes.bfloat16) for name, value in FUSED.items()},
    ),
    "bert": (
        {"model_type": "bert", "num_hidden_layers": 2, "num_attention_heads": 3},
        {
            "bert.encoder.layer.1.attention.self.query.weight": QUERY.T.copy(),
            "bert.encoder.layer.1.attention.self.key.weight": KEY.T.copy(),
        },
    ),
    "distilbert": (
        {"model_type": "distilbert", "n_layers": 2, "n_heads": 3},
        {
            "transformer.layer.1.attention.q_lin.weight": QUERY.T.copy(),
            "transformer.layer.1.attention.k_lin.weight": KEY.T.copy(),
        },
    ),
}
SCORES = KEY[:, 2:4] @ QUERY[:, 2:4].T / np.sqrt(2)  # of head 1, between the coordinate axes


def write_model(folder, config, tensors, name="model.safetensors"):
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / name)
    return folder


def scores_of(source):
    return al.load_head(source, layer=1, head=1).dense() / np.sqrt(6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gives_the_models_own_scores(layout, tmp_path):
    write_model(tmp_path, *LAYOUTS[layout])
    assert scores_of(tmp_path) == pytest.approx(SCORES)
    assert scores_of(str(tmp_path / "model.safetensors")) == pytest.approx(SCORES)


def test_follows_gpt2s_scaling_options(tmp_path):
    options = {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True}
    assert scores_of(write_model(tmp_path, GPT2 | options, FUSED)) == pytest.approx(
        SCORES / np.sqrt(2)
    )


def test_shards(tmp_path):
    write_model(tmp_path, GPT2, FUSED, "part-2.safetensors")
    index = {"weight_map": dict.fromkeys(FUSED, "part-2.safetensors")}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert scores_of(tmp_path) == pytest.approx(SCORES)


def test_embeddings_and_vocabulary(tmp_path):
    write_model(tmp_path, GPT2, {"wte.weight": VALUE})
    assert al.load_embeddings(tmp_path) == pytest.approx(VALUE)
    (tmp_path / "vocab.txt").write_bytes("\ufeffa\r\n\u2028\r\nb\r\n".encode())
    assert al.load_vocabulary(tmp_path) == ["a", "\u2028", "b"]
    (tmp_path / "vocab.json").write_text('{"b": 1, "a": 0}')
    assert al.load_vocabulary(tmp_path) == ["a", "b"]


@pytest.mark.parametrize(
    ("config", "indices", "message"),
    [
        ({}, {"layer": 2}, "layer=2 is out of range; choose from 0 to 1"),
        ({}, {"head": 3}, "head=3 is out of range"),
        ({}, {"head": -1}, "head must be at least 0"),
        ({}, {"layer": 0}, "0 tensors named"),
        ({"model_type": "t5"}, {}, "unknown architecture 't5'"),
        ({"model_type": "llama", "rope_theta": 1e4}, {}, "rotary"),
        ({"position_embedding_type": "relative_key"}, {}, "relative_key positions"),
        ({"n_head": 4}, {}, "do not divide"),
    ],
)
def test_clear_refusals(config, indices, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        al.load_head(
            write_model(tmp_path, GPT2 | config, FUSED), **{"layer": 1, "head": 0} | indices
        )


def test_missing_damaged_and_pickled_files(tmp_path):
    def refused(error, message, source=tmp_path):
        with pytest.raises(error, match=message):
            scores_of(source)

    refused(FileNotFoundError, "does not exist", tmp_path / "absent")
    refused(FileNotFoundError, "no config.json")
    (tmp_path / "config.json").write_text(json.dumps(GPT2))
    (tmp_path / "pytorch_model.bin").write_bytes(b"never read")
    refused(FileNotFoundError, "Pickled weights are never opened")
    refused(ValueError, "is a pickle", tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    refused(ValueError, "not a safetensors file")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"\.\[pretrained\]"):
        al.load_head("openai-community/gpt2", layer=0, head=0)


def test_no_network(tmp_path):
    code = "import attnlib; attnlib.load_head('openai-community/gpt2', layer=0, head=0)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "ConnectionError: Could not fetch 'openai-community/gpt2'" in done.stderr


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("openai-community/gpt2", (768, 64)),
        ("distilbert/distilgpt2", (768, 64)),
        ("sentence-transformers/all-MiniLM-L6-v2", (384, 32)),
    ],
)
def test_models_on_the_hub(name, shape):
    assert al.load_head(name, layer=5, head=11).key.shape == shape
    assert al.load_embeddings(name).shape == (len(al.load_vocabulary(name)), shape[0])


@pytest.mark.hub
def test_a_first_download_adds_no_output_to_a_checked_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    cell = nbformat.v4.new_code_cell(
        "import attnlib; attnlib.load_vocabulary('openai-community/gpt2');"
    )
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert list(tmp_path.rglob("vocab.json"))
    assert [output for output in cell.outputs if output.get("name") != "stderr"] == []  # as nbval
