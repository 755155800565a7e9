"""Digests of this package's own source, which tell whether stored work came from this code."""

import ast
import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's text, and the modules of this package that it imports at its top."""
    file = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    if not (module.startswith("intercept.") and file.is_file()):
        return "", []
    text, imported = file.read_text("utf-8"), []
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return text, imported


@cache
def source_digest(*modules: str) -> str:
    """Of these modules, and of all that they import from this package, however indirectly."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _read(module)[1]
    return hashlib.sha256("".join(_read(m)[0] for m in sorted(found)).encode()).hexdigest()[:10]
