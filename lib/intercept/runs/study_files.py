"""Reads a study of either paper from YAML, a shipped name or a dict."""

import re
from collections.abc import Mapping
from contextlib import chdir
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ruamel.yaml import YAML, YAMLError

from intercept import paths
from intercept.inputs import InputError, Model, choose

MAX_FILE_BYTES = 65_536
UNNAMED = "unnamed"  # a dict without a name; `run` names it after its settings
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")  # as web pages and editors leave


def shipped_names() -> list[str]:
    return sorted(file.stem for file in paths.STUDIES.glob("*.yml"))


def shipped_file(name: str) -> Path:
    return paths.STUDIES / f"{choose('study', name, shipped_names())}.yml"


def _content(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(MAX_FILE_BYTES + 1)


def read_values(file: Path) -> dict[str, Any]:
    """YAML 1.2, so `5e-5` is a number and a repeated key is an error."""
    if len(content := _content(file)) > MAX_FILE_BYTES:
        raise InputError(f"a study file may have at most {MAX_FILE_BYTES} bytes")
    yaml = YAML(typ="safe", pure=True)
    if any(getattr(event, "anchor", None) for event in yaml.parse(content)):
        raise InputError("anchors and aliases (& and *) are not supported")
    values = yaml.load(content)
    if not isinstance(values, dict):
        raise InputError("expected lines such as `steps: 5M`")
    return values


def _with_text_keys(value: Any) -> Any:
    """YAML's keys may be numbers, as a variant's name may."""
    if isinstance(value, Mapping):
        if len(texts := {str(key) for key in value}) < len(value):
            twin = next(text for text in texts if sum(str(key) == text for key in value) > 1)
            raise InputError(f"{twin} and {twin!r} are one name: rename one")
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list) else value


def _from_values(values: Mapping[Any, Any], name: str) -> Any:
    values = {"name": name, **_with_text_keys(values)}
    if choose("paper", values.pop("paper", "stick"), ("stick", "fielder")) == "fielder":
        from intercept.runs.fielder.study import FielderStudy

        return FielderStudy(**values)
    from intercept.runs.study import Study

    return Study(**values)


def read_study(file: Path) -> Any:
    """A feature's module or file is looked for beside the study's file."""
    name = re.sub(r"^\W|[^\w .()-]|[ .]$", "_", normalize("NFC", file.stem)[:79])
    try:
        values = read_values(file)
        with chdir(file.parent):
            return _from_values(values, name)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except (ValueError, YAMLError, RecursionError) as error:
        cause = str(error).split("To suppress this check")[0].replace('in "<byte string>", ', "")
        lines = _content(file).decode(errors="replace").splitlines()
        odd = [str(n) for n, line in enumerate(lines, 1) if _ODD_SPACE.search(line.split("#")[0])]
        hint = f"\nLine {', '.join(odd)} has a no-break or other odd space: type a plain one."
        raise InputError(f"{file}: {cause.strip()}{hint * bool(odd)}") from None


def as_study(study: Any) -> Any:
    """A Study or a FielderStudy."""
    if isinstance(study, Model) and hasattr(study, "runs"):
        return study
    if isinstance(study, Mapping):
        return _from_values(study, UNNAMED)
    if not isinstance(study, str | PathLike):
        raise InputError(f"a study is a name, a .yml file or a dict, not {study!r}")
    file = Path(study).expanduser()
    return read_study(file if file.suffix or len(file.parts) > 1 else shipped_file(str(study)))
