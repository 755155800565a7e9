"""Files that are whole or absent, carry a format version, and show when they are damaged."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from intercept.inputs import InputError

FORMAT = 2


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def damaged(file: Path, cause: str, remove: str = "it") -> InputError:
    """`remove` is what must go for the same command to make the file anew."""
    return InputError(f"{file} is damaged ({cause}). Restore it, or remove {remove} and run again.")


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """A full disk's own error names no file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {place}: {error.strerror}") from error


def write_together(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all the new ones are on disk."""
    drafts = {file: file.with_name(f".{file.name}.draft") for file in contents}
    try:
        for file, draft in drafts.items():
            with writing(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as stream:
                    stream.write(contents[file])
                    stream.flush()
                    os.fsync(stream.fileno())
        for file, draft in drafts.items():
            with writing(file):
                draft.replace(file)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _checksum(record: dict[str, Any]) -> str:
    return digest(json.dumps(record, sort_keys=True).encode())


def seal(record: dict[str, Any]) -> bytes:
    """JSON with a line for each key, the format version and a checksum."""
    record = {"format": FORMAT, **record}
    entries = {**record, "checksum": _checksum(record)}.items()
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def unseal(content: bytes, file: Path, remove: str = "it") -> dict[str, Any]:
    try:
        record = dict(json.loads(content))
        version = int(record["format"])
    except ValueError, TypeError, KeyError:
        raise damaged(file, "it is not a record of ours", remove) from None
    if version > FORMAT:
        raise InputError(
            f"{file} has format {version}, and this release reads up to {FORMAT}: upgrade intercept"
        )
    if record.pop("checksum", None) != _checksum(record):
        raise damaged(file, "its checksum does not match", remove)
    del record["format"]
    return record


def pack(record: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """A record and its arrays as one safetensors file, with a checksum over both."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    header = seal({**record, "arrays": digest(safetensors.numpy.save(arrays))})
    return safetensors.numpy.save({**arrays, "record": np.frombuffer(header, np.uint8)})


def unpack(file: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        arrays = safetensors.numpy.load(file.read_bytes())
        record = unseal(arrays.pop("record").tobytes(), file)
    except SafetensorError, KeyError:
        raise damaged(file, "it is not a safetensors file of ours") from None
    if record.pop("arrays") != digest(safetensors.numpy.save(arrays)):
        raise damaged(file, "its checksum does not match")
    return record, arrays
