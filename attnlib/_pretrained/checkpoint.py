"""Find a model's files, on disk or on the hub, and read tensors from them. Nothing is unpickled."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import Array, missing_extra

Source = str | os.PathLike[str]

_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")


class Checkpoint:
    """A hub name, a folder, or a safetensors file with the rest of its model beside it."""

    def __init__(self, name_or_path: Source, revision: str | None) -> None:
        if not isinstance(name_or_path, str | os.PathLike):
            raise TypeError(f"name_or_path must be a hub name or a path, not {name_or_path!r}.")
        self.name, self.revision = os.fspath(name_or_path), revision
        path = Path(self.name).expanduser()
        self.file = path if path.is_file() else None
        self.folder = path.parent if self.file else path if path.is_dir() else None
        if path.suffix in _PICKLES and not path.is_dir():
            raise ValueError(
                f"name_or_path {self.name!r} is a pickle, which can run code when it is opened; "
                "pass the model's .safetensors file."
            )
        meant_as_path = (
            not isinstance(name_or_path, str)
            or path.suffix == ".safetensors"
            or path.is_absolute()
            or self.name.startswith(".")
        )
        if self.folder is None and meant_as_path:
            raise FileNotFoundError(f"name_or_path {self.name!r} does not exist; check the path.")

    def find(self, filename: str) -> Path | None:
        """Return one of the model's files, downloading it if need be; None if it has none."""
        if self.folder is not None:
            return path if (path := self.folder / filename).is_file() else None
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError as error:
            raise missing_extra("huggingface_hub", "pretrained") from error
        try:
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)
            if response is not None and response.status_code == 404:
                return None  # a mirror's plain 404, which the client takes for an outage
            raise ConnectionError(
                f"Could not fetch {self.name!r} from the Hugging Face hub, and it is not cached; "
                "check the name and the network, or pass a folder that holds the model."
            ) from error
        except errors.EntryNotFoundError:
            return None
        except (errors.HfHubHTTPError, errors.HFValidationError) as error:
            raise ValueError(
                f"name_or_path {self.name!r} is not a local path, and the hub does not serve it at "
                f"revision {self.revision or 'main'!r}; check both, and log in if it is private."
            ) from error

    def json(self, filename: str) -> dict[str, Any] | None:
        if (path := self.find(filename)) is None:
            return None
        try:
            content = json.loads(path.read_bytes())  # bytes, so that a byte-order mark is read
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON ({error}); fetch it again.") from error
        if not isinstance(content, dict):
            raise ValueError(f"{path} does not hold a JSON object; fetch it again.")
        return content

    def tensor(self, suffix: str) -> Array:
        """Return the tensor whose name ends in `suffix`; checkpoints differ in their prefixes."""
        try:
            import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
            from safetensors import SafetensorError, safe_open
        except ImportError as error:
            raise missing_extra("safetensors ml_dtypes", "pretrained") from error
        path = self._file_holding(suffix)
        try:
            with safe_open(path, framework="numpy") as file:
                tensor = file.get_tensor(self._match(file.keys(), suffix))
        except SafetensorError as error:
            raise ValueError(
                f"{path} is not a safetensors file ({error}); fetch it again."
            ) from error
        if tensor.dtype.kind in "iub":
            raise ValueError(f"{self.name!r} is quantised; pass a floating-point checkpoint.")
        return np.asarray(tensor, dtype=np.float64)

    def _file_holding(self, suffix: str) -> Path:
        path = self.file or self.find("model.safetensors")
        if path is None and (index := self.json("model.safetensors.index.json")):
            path = self.find(index["weight_map"][self._match(index["weight_map"], suffix)])
        if path is None:
            raise FileNotFoundError(
                f"{self.name!r} has no model.safetensors, or lacks a shard of it. Pickled weights "
                "are never opened; convert them to safetensors."
            )
        return path

    def _match(self, names: Any, suffix: str) -> str:
        found = [name for name in names if name == suffix or name.endswith(f".{suffix}")]
        if len(found) != 1:
            raise ValueError(
                f"{self.name!r} has {len(found)} tensors named *{suffix}, not one; "
                "check that its config.json belongs to its weights."
            )
        return found[0]
