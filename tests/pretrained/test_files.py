"""Files that are missing, damaged or mistaken, and a hub that is out of reach."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from huggingface_hub import errors

import attnlib as al

from .tiny import SCORES, model, write, write_model, write_shards

INDEX = "model.safetensors.index.json"


def refused(source, error, message):
    with pytest.raises(error, match=message):
        al.load_head(source, layer=1, head=1)


def test_missing_damaged_and_pickled_files(tmp_path):
    refused(tmp_path / "absent", FileNotFoundError, "does not exist")
    refused(tmp_path, FileNotFoundError, "no config.json")
    write(tmp_path, {"config.json": model("gpt2")[0], "pytorch_model.bin": b"never read"})
    refused(tmp_path, FileNotFoundError, "Pickled weights are never opened")
    refused(tmp_path / "pytorch_model.bin", ValueError, "is a pickle")
    write(tmp_path, {"model.safetensors": b"cut short"})
    refused(tmp_path, ValueError, "not a safetensors file")
    write(tmp_path, {"model.safetensors": model("bert")[1]})
    refused(tmp_path, ValueError, "0 tensors named")


@pytest.mark.parametrize("name", ["config.json", INDEX])
def test_another_file_given_as_the_weights(name, tmp_path):
    write_shards(tmp_path, *model("gpt2"))
    refused(tmp_path / name, ValueError, f"name_or_path is {name}, .* pass the model's folder")


@pytest.mark.parametrize(
    ("dtype", "named"),
    [(ml_dtypes.float8_e4m3fn, "fp8 E4M3"), (ml_dtypes.float8_e5m2, "fp8 E5M2"), (np.int8, "I8")],
)
def test_quantised_tensors(dtype, named, tmp_path):
    config, tensors = model("gpt2")
    write_model(tmp_path, config, {name: value.astype(dtype) for name, value in tensors.items()})
    refused(tmp_path, ValueError, f"quantised: it stores h.1.attn.c_attn.weight as {named}")


@pytest.mark.parametrize("index", [{}, {"metadata": {}}, {"weight_map": ["part-0.safetensors"]}])
def test_an_index_without_a_weight_map(index, tmp_path):
    write(write_shards(tmp_path, *model("gpt2")), {INDEX: index})
    refused(tmp_path, ValueError, "no weight_map")


def test_a_missing_or_mistaken_shard(tmp_path):
    write_shards(tmp_path, *model("gpt2"))
    (tmp_path / "part-0.safetensors").unlink()
    refused(tmp_path, FileNotFoundError, "lacks the shard part-0.safetensors")
    (tmp_path / "part-1.safetensors").rename(tmp_path / "part-0.safetensors")
    refused(tmp_path, ValueError, "part-0.safetensors lacks h.1.attn.c_attn.weight")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    refused("owner/model", ImportError, r"\.\[pretrained\]")


class RefusingProxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(403)


@pytest.fixture(params=["OfflineModeIsEnabled", "ProxyError"])
def cut_off(request, tmp_path):
    """An environment without the hub, whose cache is in tmp_path, and the cause of the outage."""
    env = {k: v for k, v in os.environ.items() if not k.upper().endswith(("_PROXY", "_OFFLINE"))}
    env |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    with HTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        address = f"127.0.0.1:{proxy.server_port}"
        env |= {"HF_ENDPOINT": f"https://{address}", "HTTPS_PROXY": f"http://{address}"}
        if request.param == "OfflineModeIsEnabled":
            env["HF_HUB_OFFLINE"] = "1"
        yield env, request.param
        proxy.shutdown()


def snapshot(cache, name, commit="0" * 40, branch="main"):
    """Return the folder in which the hub's client would have cached this model."""
    folder = cache / f"models--{name.replace('/', '--')}"
    write(folder / "refs", {branch: commit.encode()})
    return folder / "snapshots" / commit


def run_python(env, *arguments, cwd=None):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, encoding="utf-8")


def test_without_the_hub_what_is_cached_loads_and_the_rest_names_the_cause(cut_off, tmp_path):
    env, cause = cut_off
    config, tensors = model("bert", vocab_size=2)
    write(write_shards(snapshot(tmp_path, "tiny/whole"), config, tensors), {"vocab.txt": b"a\nb\n"})
    write(snapshot(tmp_path, "tiny/part"), {"config.json": config, "vocab.txt": b"a\n"})
    code = """
import attnlib as al
print(al.load_head("tiny/whole", layer=1, head=1).dense().sum() / 6**0.5)
print(al.load_vocabulary("tiny/whole"), al.load_vocabulary("tiny/part"))
for name in ["tiny/part", "tiny/absent"]:
    try:
        al.load_layer(name, layer=1)
    except ConnectionError as error:
        print(repr(error))
"""
    done = run_python(env, "-c", code)
    assert done.returncode == 0, done.stderr
    total, vocabularies, part, absent = done.stdout.splitlines()
    assert float(total) == pytest.approx(SCORES.sum())
    assert vocabularies == "['a', 'b'] ['a', '']"
    assert "1 rows of 'tiny/part' have no spelling" in done.stderr
    assert "tiny/whole" not in done.stderr
    assert "Could not fetch 'tiny/part'" in part and cause in part
    assert "Could not fetch 'tiny/absent'" in absent and cause in absent


@pytest.mark.parametrize("cut_off", ["ProxyError"], indirect=True)
@pytest.mark.slow
def test_a_chapter_is_skipped_only_if_its_own_revision_is_out_of_reach(cut_off, tmp_path, request):
    def notebook(commit):
        source = f'NAME, REVISION = "tiny/pinned", "{commit}"'
        cell = {"cell_type": "code", "id": "0", "metadata": {"tags": ["hub"]}, "source": source}
        cell |= {"execution_count": 1, "outputs": []}
        return {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}

    write_model(snapshot(tmp_path, "tiny/pinned", "1" * 40, branch="old"), *model("gpt2"))
    write_model(snapshot(tmp_path, "tiny/pinned", "2" * 40), *model("gpt2"))
    chapters = {"cached.ipynb": notebook("1" * 40), "absent.ipynb": notebook("3" * 40)}
    env = {name: value for name, value in cut_off[0].items() if name != "ATTNLIB_REQUIRE_HUB"}
    env["PYTHONPATH"] = str(request.config.rootpath)
    options = ["-m", "pytest", "-p", "conftest", "-v", "--nbval", "--nbval-current-env"]
    report = run_python(env, *options, cwd=write(tmp_path / "book", chapters)).stdout
    assert "cached::ipynb::Cell 0 PASSED" in report
    assert "absent::ipynb::Cell 0 SKIPPED" in report


def test_a_lora_adapter_is_refused_by_name(tmp_path):
    config, tensors = model("gpt2")
    write(write_model(tmp_path, config, tensors), {"adapter_config.json": {"peft_type": "LORA"}})
    refused(tmp_path, ValueError, "adapter_config.json.*merge_and_unload")
    base = al.load_head(tmp_path / "model.safetensors", layer=1, head=1)
    assert base.dense() / 6**0.5 == pytest.approx(SCORES)
    write_model(tmp_path / "inside", config, tensors | {"h.1.attn.c_attn.lora_A": np.eye(6)})
    refused(tmp_path / "inside", ValueError, "lora_.*merge_and_unload")


def test_an_old_sentence_transformers_folder(tmp_path):
    write_model(tmp_path / "0_Transformer", *model("bert"))
    write(tmp_path, {"config.json": {"__version__": "0.3.9"}})
    assert al.load_head(tmp_path, layer=1, head=1).dense() / 6**0.5 == pytest.approx(SCORES)


@pytest.mark.parametrize("status", [429, 500, 503, 401])
def test_the_hubs_trouble_is_not_blamed_on_the_user(status, monkeypatch):
    def download(name, filename, *, revision, local_files_only):
        if local_files_only:
            raise errors.LocalEntryNotFoundError("not cached")
        response = mock.Mock(status_code=status, headers={})
        raise errors.HfHubHTTPError(f"{status} from the server", response=response)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    expected = (ValueError, "log in") if status == 401 else (ConnectionError, f"{status} from")
    refused("owner/model", *expected)
