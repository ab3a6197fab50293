"""Read a model's files and tensors, on disk or on the Hugging Face hub. Nothing is unpickled."""

import json
import os
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Array, missing_extra

Source = str | os.PathLike[str]

_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_INDEX = "model.safetensors.index.json"
_MERGE = (
    "Its weights lack what that LoRA adapter learned; save the model after peft's "
    "merge_and_unload(), or for the base model pass its own model.safetensors."
)
_FLOATS = ("F16", "BF16", "F32", "F64")


class Checkpoint:
    """A hub name, a folder, or one file with the rest of its model beside it.

    Each tensor is known by the end of its name, since checkpoints differ in their prefixes.
    """

    def __init__(self, name_or_path: Source, revision: str | None) -> None:
        if not isinstance(name_or_path, str | os.PathLike):
            raise TypeError(f"name_or_path must be a hub name or a path, not {name_or_path!r}.")
        self.name, self.revision = os.fspath(name_or_path), revision
        self.outage: BaseException | None = None  # why the hub did not answer, once it has not
        path = Path(self.name).expanduser()
        self.file = path if path.is_file() else None
        self.folder = path.parent if self.file else path if path.is_dir() else None
        if (inner := path / "0_Transformer").is_dir():  # as sentence-transformers once saved it
            self.folder = inner
        if path.suffix in _PICKLES and not path.is_dir():
            raise ValueError(
                f"name_or_path {self.name!r} is a pickle, which can run code when it is opened; "
                "pass the model's .safetensors file."
            )
        like_a_path = path.is_absolute() or self.name.startswith((".", "~"))
        like_a_path |= path.suffix in (".safetensors", ".json") or not isinstance(name_or_path, str)
        if self.folder is None and like_a_path:
            raise FileNotFoundError(f"name_or_path {self.name!r} does not exist; check the path.")

    def find(self, filename: str) -> Path | None:
        """Return one of the model's files, downloading it if need be.

        None means that the model has no such file, or that the hub is out of reach and the file
        is not cached. A caller tries its other choices, and then raises `missing`.
        """
        if self.folder is not None:
            return path if (path := self.folder / filename).is_file() else None
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError as error:
            raise missing_extra("huggingface_hub", "pretrained") from error
        offline = self.outage is not None
        download = partial(hf_hub_download, revision=self.revision, local_files_only=offline)
        try:
            return Path(download(self.name, filename))
        except errors.LocalEntryNotFoundError as error:
            # The client takes a mirror's plain 404 for an outage.
            response = getattr(error.__cause__, "response", None)
            if not offline and getattr(response, "status_code", None) != 404:
                self.outage = error.__cause__ or error
            return None
        except errors.EntryNotFoundError:
            return None
        except (errors.HTTPError, errors.HFValidationError) as error:  # type: ignore[attr-defined]
            status = getattr(getattr(error, "response", None), "status_code", None)
            if not isinstance(error, errors.HFValidationError) and status not in (401, 403, 404):
                # A rate limit, a server's error or a broken download: the cache may still serve.
                self.outage = error
                return None if offline else self.find(filename)
            raise ValueError(
                f"name_or_path {self.name!r} is not a local path, and the hub does not serve it at "
                f"revision {self.revision or 'main'!r}; check both, and log in if it is private."
            ) from error

    def missing(self, complaint: str) -> OSError:
        """Return the error for a file that `find` did not find."""
        if self.outage is None:
            return FileNotFoundError(f"{self.name!r} {complaint}")
        return ConnectionError(
            f"Could not fetch {self.name!r} from the Hugging Face hub, and it is not fully cached; "
            "check the name, the network and any proxy, or pass a folder that holds the model. "
            f"The cause was {type(self.outage).__name__}: {self.outage}"
        )

    def json(self, filename: str) -> dict[str, Any]:
        """Return what a JSON file holds, which is nothing if there is no such file."""
        if (path := self.find(filename)) is None:
            return {}
        try:
            content = json.loads(path.read_bytes())  # bytes, so that a byte-order mark is read
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON ({error}); fetch it again.") from error
        if not isinstance(content, dict):
            raise ValueError(f"{path} does not hold a JSON object; fetch it again.")
        return content

    def matching(self, suffix: str) -> list[str]:
        return [name for name in self._places if f".{name}".endswith(f".{suffix}")]

    def tensor(self, suffix: str) -> Array:
        file, name = self.locate(suffix)
        if (dtype := file.get_slice(name).get_dtype()) not in _FLOATS:
            raise ValueError(
                f"{self.name!r} is quantised: it stores {name} as "
                f"{dtype.replace('F8_', 'fp8 ')}; pass a checkpoint of 16- or 32-bit floats."
            )
        return np.asarray(file.get_tensor(name), dtype=np.float64)

    @cached_property
    def _places(self) -> dict[str, Path | str]:
        """Each tensor's file, or the name of its shard, which is fetched only when needed."""
        if not self.file and self.find("adapter_config.json"):
            raise ValueError(f"{self.name!r} has an adapter_config.json. {_MERGE}")
        if path := self.file or self.find("model.safetensors"):
            return dict.fromkeys(_open(path).keys(), path)
        if self.find(_INDEX) is None:
            raise self.missing(
                "has no model.safetensors. Pickled weights are never opened; "
                "convert them to safetensors."
            )
        shards = self.json(_INDEX).get("weight_map")
        if not isinstance(shards, dict) or not all(isinstance(s, str) for s in shards.values()):
            raise ValueError(
                f"The {_INDEX} of {self.name!r} has no weight_map that names each tensor's shard; "
                "fetch it again."
            )
        return shards

    def locate(self, suffix: str) -> tuple[Any, str]:
        """Return the open file that holds a tensor, and the tensor's whole name."""
        names = self.matching(suffix)
        if any("lora_" in name for name in self._places):
            raise ValueError(f"{self.name!r} has tensors named lora_*. {_MERGE}")
        if len(names) != 1:
            raise ValueError(
                f"{self.name!r} has {len(names)} tensors named *{suffix}, not one; check that its "
                "config.json belongs to its weights, and that they are not quantised or one shard."
            )
        name, place = names[0], self._places[names[0]]
        path = place if isinstance(place, Path) else self.find(place)
        if path is None:
            raise self.missing(f"lacks the shard {place}, which holds {name}; fetch it too.")
        file = _open(path)
        if name not in set(file.keys()):
            raise ValueError(f"{path} lacks {name}, which {_INDEX} puts there; fetch both again.")
        return file, name


def _open(path: Path) -> Any:
    try:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors import SafetensorError, safe_open
    except ImportError as error:
        raise missing_extra("safetensors ml_dtypes", "pretrained") from error
    try:
        return safe_open(path, framework="numpy")
    except SafetensorError as error:
        if path.suffix == ".safetensors":
            raise ValueError(f"{path} is not a safetensors file; fetch it again.") from error
        raise ValueError(
            f"name_or_path is {path.name}, which is not a safetensors file of weights; "
            f"pass the model's folder, {str(path.parent)!r}."
        ) from error
