"""All that a user's function depends on: hashed for a run's identity, and sent to workers."""

import dis
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterable
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def _in_library(module_name: str) -> bool:
    top = module_name.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    installed = top in ("intercept", *sys.stdlib_module_names) or file.startswith(_LIBRARY_FOLDERS)
    return installed and top != "__main__"


def _names(code: CodeType, *operations: str) -> tuple[str, ...]:
    """The names that these operations load, here and in nested functions."""
    own = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    nested = (_names(inner, *operations) for inner in code.co_consts if isinstance(inner, CodeType))
    return (*own, *(name for names in nested for name in names))


class UserCode:
    """Follows a function into its globals, closure and helpers. Libraries count by name alone."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._digest = hashlib.sha256()
        self._modules: set[ModuleType] = set()
        self._visit(function, (), frozenset())

    def fingerprint(self) -> str:
        return self._digest.hexdigest()[:16]

    def by_value(self) -> bytes:
        """The code as it is in memory: a worker may lack its file, or find another edit there."""
        for module in self._modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self._function)
        finally:
            for module in self._modules:
                cloudpickle.unregister_pickle_by_value(module)

    def _visit(self, value: Any, names: tuple[str, ...], ancestors: frozenset[int]) -> None:
        """`names` are the attributes that the calling code may read from a module."""
        value = getattr(value, "py_func", value)  # a numba function stands for its source
        inner: Iterable[Any] = ()
        mark = b""
        if isinstance(value, FunctionType | ModuleType | type):
            home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
            if _in_library(home) or id(value) in ancestors:
                mark = value.__name__.encode()
            else:
                self._modules.update([sys.modules[home]] if home in sys.modules else [])
                ancestors |= {id(value)}
                if isinstance(value, FunctionType):
                    names = _names(value.__code__, "LOAD_ATTR", "LOAD_METHOD")
                inner = self._members(value, names)
        elif isinstance(value, CodeType):
            mark, inner = value.co_code, [value.co_names, value.co_consts]
        elif isinstance(value, partial):
            inner = [value.func, value.args, value.keywords]
        elif isinstance(value, property):
            inner = [value.fget]
        elif hasattr(value, "__func__") or hasattr(value, "__wrapped__"):
            inner = [getattr(value, part, None) for part in ("__func__", "__self__", "__wrapped__")]
        elif isinstance(value, list | tuple | dict | set | frozenset):
            mark = str(len(value)).encode()
            inner = value.items() if isinstance(value, dict) else value
            inner = sorted(inner, key=repr) if isinstance(value, set | frozenset) else inner
        elif hasattr(value, "__dict__") and (
            hasattr(value, "fingerprint") or not _in_library(type(value).__module__)
        ):
            inner = [type(value), vars(value)]
        else:
            mark = pickle.dumps(value, protocol=4)
        self._digest.update(hashlib.sha256(mark).digest())
        for item in inner:
            self._visit(item, names, ancestors)

    @staticmethod
    def _members(value: FunctionType | ModuleType | type, names: tuple[str, ...]) -> list[Any]:
        if isinstance(value, type):
            own = [v for name, v in vars(value).items() if name == "__call__" or name[:2] != "__"]
            return [*value.__bases__, *own]
        if isinstance(value, ModuleType):
            return [vars(value)[name] for name in names if name in vars(value)]
        scope = value.__globals__
        used = [scope[name] for name in _names(value.__code__, "LOAD_GLOBAL") if name in scope]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
