"""Users' own code: loaded by name, cleared of remembered values, and sent to workers."""

import annotationlib
import functools
import hashlib
import importlib.util
import io
import sys
import sysconfig
import uuid
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from intercept.inputs import InputError

_OURS = Path(__file__).parent, Path(sysconfig.get_path("stdlib"))
_CACHED_FUNCTION = type(functools.cache(print))
_compiled_from: WeakKeyDictionary[Any, bytes] = WeakKeyDictionary()


@functools.cache
def _holds_packages(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


@functools.cache
def is_users_file(file: str) -> bool:
    """Whether code is a notebook's cell or the user's own file, as opposed to an installed one."""
    if not Path(file).is_file():  # a cell, or a source that was compiled into a library
        return not file.startswith("<frozen") and not file.endswith(".pyx")
    return not any(folder in _OURS or _holds_packages(folder) for folder in Path(file).parents)


def _users_modules() -> list[ModuleType]:
    modules = [m for m in list(sys.modules.values()) if type(m) is ModuleType]
    files = {m: str(vars(m).get("__file__")) for m in modules if sys.modules.get(m.__name__) is m}
    return [
        module
        for module, file in files.items()
        if file.endswith(".py") and Path(file).is_absolute() and is_users_file(file)
    ]


def _cached(function: Callable, parameters: dict[str, Any]) -> Callable:
    return functools.lru_cache(**parameters)(function)


def _jitted(function: Callable, options: dict[str, Any]) -> Callable:
    import numba

    return numba.jit(**options)(function)


def _settle_annotations(function: FunctionType) -> None:
    """Python allows an annotation that names nothing, but cloudpickle evaluates it."""
    try:
        annotationlib.get_annotations(function)
    except NameError:
        as_text = annotationlib.Format.STRING
        function.__annotations__ = annotationlib.get_annotations(function, format=as_text)


class _Pickler(cloudpickle.Pickler):
    """Sends `lru_cache` and numba helpers without what they remember, and notes each of them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.cached: list[Any] = []
        self.compiled: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        from intercept.features import Feature

        if isinstance(value, Feature):  # one that another calls: its helpers count too
            return Feature, (value.name, value.function, value.built_in)
        if isinstance(value, _CACHED_FUNCTION) and _is_users(value.__wrapped__):
            self.cached.append(value)
            return _cached, (value.__wrapped__, value.cache_parameters())
        if hasattr(type(value), "recompile") and _is_users(getattr(value, "py_func", None)):
            self.compiled.append(value)
            return _jitted, (value.py_func, value.targetoptions)
        if isinstance(value, FunctionType):
            _settle_annotations(value)
        return super().reducer_override(value)

    def dump(self, value: Any) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in _users_modules() if module.__name__ not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            super().dump(value)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _is_users(function: Any) -> bool:
    return hasattr(function, "__code__") and is_users_file(function.__code__.co_filename)


def by_value(function: Callable) -> bytes:
    """The code as it is in memory: a worker may lack its file, or find another edit there."""
    _Pickler(file := io.BytesIO()).dump(function)
    return file.getvalue()


def _survey(function: Callable) -> tuple[_Pickler, bytes]:
    pickler = _Pickler(file := io.BytesIO())
    try:
        pickler.dump(function)
    except Exception:  # it cannot go to a worker, but still runs here
        return pickler, uuid.uuid4().bytes
    return pickler, file.getvalue()


def refresh(function: Callable) -> bytes:
    """Makes the helpers of a function forget what they remember from before an edit.

    `lru_cache` keeps results, and numba freezes globals. A worker would start without either.
    Returns bytes that change with the function's code and constants, or always if it has no pickle.
    """
    pickler, source = _survey(function)
    for helper in pickler.cached:
        helper.cache_clear()
    sources = {helper: _survey(helper.py_func)[1] for helper in pickler.compiled}
    # A caller's pickle holds its callees', so the shortest first is the innermost first.
    for helper in sorted(sources, key=lambda helper: len(sources[helper])):
        if _compiled_from.get(helper) != sources[helper]:
            helper.recompile()
            _compiled_from[helper] = sources[helper]
    return source


@functools.cache
def _run_file(file: Path, package: str, source: bytes) -> ModuleType:
    """Unlike `import`, it runs the file again once its text has changed."""
    digest = hashlib.sha256(bytes(file) + source).hexdigest()[:12]
    module = sys.modules[f"{file.stem}_{digest}"] = ModuleType(f"{file.stem}_{digest}")
    module.__file__, module.__package__ = str(file), package
    exec(compile(source, file, "exec"), vars(module))
    return module


def _module_at(place: str) -> ModuleType:
    file = Path(place).expanduser().absolute()
    folder = file.parent if file.suffix == ".py" else Path.cwd()
    if str(folder) not in sys.path:  # last, so that it hides no library
        sys.path.append(str(folder))
    if file.suffix == ".py":
        return _run_file(file, "", file.read_bytes())
    importlib.invalidate_caches()
    spec = importlib.util.find_spec(place)
    if spec and spec.origin and spec.origin.endswith(".py") and is_users_file(spec.origin):
        return _run_file(Path(spec.origin), spec.parent or "", Path(spec.origin).read_bytes())
    return importlib.import_module(place)


def load(reference: str) -> Callable:
    """The function that "module:function" or "file.py:function" names."""
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    try:
        function = getattr(_module_at(place), name, None)
    except Exception as error:
        raise InputError(f"cannot load {reference!r}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise InputError(f"cannot load {reference!r}: {place} has no function {name!r}")
    return function
