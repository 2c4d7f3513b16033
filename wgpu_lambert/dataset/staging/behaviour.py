"""A digest of what a function does: its code, and the values and the user's own code that it can reach.

The bytes of a pickle would not do. They hold file names and line numbers, a set's order changes with each
process, and a module's function is only named. Installed libraries count by name here too.
"""

import hashlib
import random
import sys
import sysconfig
import types
from argparse import Namespace
from contextlib import suppress
from functools import cache, cached_property, partialmethod
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ..._util.arrays import as_array
from ...scene.table import NodeTable
from .bytecode import ImportStatement, imports_in, outer_names, steps_of

CACHED_FUNCTION: Any = type(cache(len))
LAZY_IMPORT: Any = types.LazyImportType  # type: ignore[attr-defined, unused-ignore]
_PLAIN = (type(None), bool, int, float, complex, str, type(...))
_HOLDERS_OF_NAMES = (Namespace, types.SimpleNamespace)
_METHODS = (FunctionType, CACHED_FUNCTION, staticmethod, classmethod, partialmethod)
_GENERATORS = (random.Random, np.random.RandomState)
_PICKLE_PROTOCOL = 4
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


class Behaviour:
    """The `digest` of a function, with the user's `modules` and source `files` that went into it."""

    def __init__(self, function: Any) -> None:
        self.modules: dict[str, ModuleType] = {}
        self.files: set[str] = set()
        # Each object is held, so that no later one can take its id.
        self._met: dict[int, tuple[int, Any]] = {}
        self.digest = self._digest(function).hex()[:16]

    def _digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _PLAIN:
            return hashlib.sha256(ascii(value).encode()).digest()
        if kind in (bytes, bytearray):
            return hashlib.sha256(b"\0" + value).digest()
        if kind is LAZY_IMPORT:
            return self._digest(value.resolve())
        # Whether equal constants are one object is up to the compiler, so they are described each time.
        if kind not in (tuple, frozenset, slice, CodeType):
            if id(value) in self._met:
                return self._digest(("met before", self._met[id(value)][0]))
            self._met[id(value)] = len(self._met), value
        digest = hashlib.sha256(kind.__name__.encode())
        try:
            parts = self._parts(value)
        except RecursionError:
            raise
        except Exception:  # Its type is all that can be known of a lock, or of a missing module's stand-in.
            parts = []
        for part in parts:
            digest.update(self._digest(part))
        return digest.digest()

    def _parts(self, value: Any) -> Any:
        """Return the values that together decide how `value` behaves."""
        if type(value) in (tuple, list):
            return value
        if type(value) is dict:
            return value.items()
        if isinstance(value, set | frozenset):
            return sorted(map(self._digest_apart, value))
        if isinstance(value, CodeType):
            self.files.add(value.co_filename)
            count = value.co_argcount + value.co_kwonlyargcount
            return value.co_argcount, value.co_varnames[:count], *steps_of(value)
        if (module := global_generator_of(value)) is not None:
            return module, value.__name__
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, ModuleType):
            return _members(value) if self._is_users(value.__name__, value) else [value.__name__]
        if isinstance(value, type):
            if self._is_users(value.__module__):
                return value.__name__, value.__bases__, *_members(value)
            return value.__module__, value.__qualname__
        if isinstance(value, CACHED_FUNCTION | staticmethod | classmethod):
            return [value.__wrapped__]  # type: ignore[attr-defined, unused-ignore]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, NodeTable):  # The rest of a scene's table is random, or follows from these.
            columns = value.__getstate__()["columns"]
            return [value.casts, *(columns[name] for name in sorted(columns.keys() - {"rotation", "scale"}))]
        if type(value) is np.ndarray or (hasattr(type(value), "detach") and hasattr(value, "__array__")):
            array = as_array(value)
            return str(array.dtype), array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()
        return self._pickled_parts(value)

    def _digest_apart(self, value: Any) -> bytes:
        """Return a digest that does not depend on which members of a set came before."""
        count = len(self._met)
        digest = self._digest(value)
        while len(self._met) > count:
            self._met.popitem()
        return digest

    def _function_parts(self, function: FunctionType) -> Any:
        code, enclosed = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                enclosed[name] = cell.cell_contents
        # A decorator may have copied another function's `__module__`, but not its globals.
        home = function.__globals__.get("__name__", "")
        if not self._is_users(home):
            # A library's decorator holds the user's function, unless the result is the library's own.
            is_made_to_order = "<locals>" in code.co_qualname and (
                function.__qualname__ == code.co_qualname or self._is_users(function.__module__)
            )
            return home, function.__qualname__, enclosed if is_made_to_order else None
        outer = function.__globals__ | enclosed
        used = {
            path: self._narrowed(outer[path[0]], path[1:])
            for path in sorted(set(outer_names(code)))
            if path[0] in outer and path[0] != "__name__"
        }
        imported = [self._imported(statement, function) for statement in imports_in(code)]
        return code, function.__defaults__, function.__kwdefaults__, used, imported, _members(function)

    def _narrowed(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """Follow attributes through the user's modules and parsed options, whose other names do not count."""
        for name in attributes:
            value = value.resolve() if type(value) is LAZY_IMPORT else value
            is_users_module = isinstance(value, ModuleType) and self._is_users(value.__name__, value)
            if not (is_users_module or type(value) in _HOLDERS_OF_NAMES) or name not in vars(value):
                break
            value = vars(value)[name]
        return value

    def _imported(self, statement: ImportStatement, function: FunctionType) -> Any:
        """Return what an import inside a function takes from the user's own modules."""
        level, members, name = statement
        with suppress(ImportError, ValueError):  # The function may expect that, or never get there.
            spec = None if level else find_spec(name.partition(".")[0])
            places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
            if level or any(map(is_users_path, places)):
                module = __import__(name, function.__globals__, None, members, level)
                return [self._narrowed(module, (member,)) for member in members] if members else module
        return None

    def _pickled_parts(self, value: Any) -> Any:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
        if isinstance(recipe, str):  # the name of a global, such as one of numpy's functions
            return [recipe]
        make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        if type(state) is dict and all(type(name) is str for name in state):
            # Whether a cached property has been worked out yet, as by trying the function, does not count.
            kept = (
                name for name in state if not isinstance(getattr(type(value), name, None), cached_property)
            )
            state = [(name, state[name]) for name in sorted(kept)]
        return make, arguments, state, list(items or ()), list(pairs or ())

    def _is_users(self, name: Any, module: ModuleType | None = None) -> bool:
        """Tell whether a module is a script, a notebook or a file of the user's own, and note it if so."""
        module = module or sys.modules.get(name)
        if module is None or name == "__main__":
            return True
        if not any(map(is_users_path, [vars(module).get("__file__"), *vars(module).get("__path__", ())])):
            return False
        self.modules[name] = module
        return True


def global_generator_of(value: Any) -> ModuleType | None:
    """Return `random` or `numpy.random` if `value` is one of its functions, which share a hidden state."""
    if not isinstance(getattr(value, "__self__", None) if callable(value) else None, _GENERATORS):
        return None
    return next((each for each in (random, np.random) if getattr(each, value.__name__, None) is value), None)


def _members(holder: Any) -> list[tuple[str, Any]]:
    """Return the names and values in a class, module or function, without Python's own bookkeeping."""
    return sorted(
        (name, value)
        for name, value in vars(holder).items()
        if not (name.startswith("_") and name.endswith("_") and not isinstance(value, _METHODS))
        and not name.startswith(("__annotate", "_abc_"))
    )


def is_users_path(path: str | None) -> bool:
    """Tell whether a path is of Python code that is neither installed nor this library's."""
    if path is None or path in ("built-in", "frozen"):
        return False
    real = Path(path).resolve()
    is_installed = not _PACKAGE_FOLDERS.isdisjoint(real.parts)
    return real.suffix not in (".so", ".pyd") and not (
        is_installed or any(map(real.is_relative_to, _libraries()))
    )


@cache
def _libraries() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), str(Path(__file__).parents[2])]
    # `pip install --target` puts packages in a folder of any name, perhaps beside the user's own files.
    elsewhere = [folder for folder in sys.path if _PACKAGE_FOLDERS.isdisjoint(Path(folder).parts)]
    for package in distributions(path=elsewhere):
        tops = {
            line.partition(",")[0].partition("/")[0] for line in (package.read_text("RECORD") or "").split()
        }
        folders += [str(package.locate_file(top)) for top in tops - {"", ".."}]
    return [Path(folder).resolve() for folder in folders]
