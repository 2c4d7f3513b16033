"""The user's `setup` on its way from the caller to the workers, and its failures on their way back."""

import hashlib
import inspect
import io
import linecache
import pickle
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ..._util.atomic import replacing
from ...scene.scene import Scene
from ...shading.sky import Sky
from ...shading.texture import Texture
from .behaviour import CACHED_FUNCTION, LAZY_IMPORT, Behaviour, global_generator_of, is_users_path

Setup = Callable[[Scene, np.random.Generator], Any]

_cached_functions: dict[int, Any] = {}  # in a worker, by their ids in the caller's process
_images: list[Sky | Texture] = []  # in a worker


class SetupFailure(ValueError):
    """`setup` raised, or returned something else than it should. The first line says which."""


class SetupUnavailable(ValueError):
    """A worker cannot load `setup`, which would fail every model."""


class PackedSetup:
    """A `setup` as it is now, and the `digest` of its behaviour."""

    def __init__(self, function: Setup) -> None:
        _check_takes_scene_and_rng(function)
        try:
            behaviour = Behaviour(function)
            try:
                # Workers then run the code that the digest is of, even if its files change or are not there.
                pickled = _pickled(function, behaviour.modules.values())
            except Exception:  # A module may hold something, such as a lock, that only importing can make.
                pickled = _pickled(function, filterfalse(_can_be_imported, behaviour.modules.values()))
        except Exception as error:
            raise ValueError(
                f"setup cannot be sent to the workers, since it or a value that it uses cannot be pickled "
                f"({error}): make that value inside setup, or in a function with functools.cache"
            ) from error
        self.digest = behaviour.digest
        folders = sorted({folder for module in behaviour.modules.values() for folder in _roots(module)})
        # A notebook's cells are in no file, so their lines go along for tracebacks.
        lines = {file: linecache.getlines(file) for file in behaviour.files}
        self._data = pickle.dumps((folders, lines, *pickled))

    def stored(self, folder: Path) -> StoredSetup:
        """Put it where all workers read it once, since it may be too large to send with each task."""
        with replacing(path := folder / "setup.pickle") as file:
            file.write(self._data)
        return StoredSetup(path, hashlib.sha256(self._data).digest())


@dataclass(frozen=True)
class StoredSetup:
    """What a worker calls in the place of `setup`."""

    path: Path
    checksum: bytes

    def __call__(self, scene: Scene, rng: np.random.Generator) -> Any:
        try:
            # Each model gets a fresh copy, so that nothing it changes can reach the next.
            function = pickle.loads(_received(self))
        except Exception as error:
            raise SetupUnavailable(f"a worker cannot load setup: {error!r}") from None
        try:
            return function(scene, rng)
        except BaseException as error:
            raise SetupFailure(f"setup raised {described(error)}") from None


def described(error: BaseException) -> str:
    """Return a line with an error and where in the user's code it arose, and then its traceback."""
    below_our_call = error.__traceback__ and error.__traceback__.tb_next
    report = traceback.TracebackException(type(error), error, below_our_call)
    own = [frame for frame in report.stack if is_users_path(frame.filename)] or report.stack
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    summary = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())
    return f"{summary}{place}\n{''.join(report.format())}".rstrip()


def _check_takes_scene_and_rng(function: Any) -> None:
    if not callable(function):
        raise TypeError(f"setup must be a function of a scene and an rng, not {type(function).__name__}")
    try:
        inspect.signature(function, follow_wrapped=False, annotation_format=Format.STRING).bind(None, None)
    except TypeError as error:
        raise ValueError(f"setup must take two arguments, scene and rng: {error}") from None
    except ValueError:  # It is compiled, and does not tell.
        pass


class _SetupPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # They cannot change, and the renderer would prepare each copy anew, so all models share them.
        self.images: list[Sky | Texture] = []
        self._unannotated: dict[FunctionType, FunctionType] = {}  # One copy of each ends a recursion.

    def reducer_override(self, value: Any) -> Any:
        if type(value) is LAZY_IMPORT:
            return _same, (value.resolve(),)
        if type(value) is CACHED_FUNCTION:
            # Pickle would only name it, and a worker cannot import it from a script or a notebook.
            function = value.__wrapped__
            if is_users_path(getattr(getattr(function, "__code__", None), "co_filename", None)):
                return _cached, (id(value), function, value.cache_parameters())
        if type(value) in (Sky, Texture):
            self.images.append(value)
            return _image, (len(self.images) - 1,)
        if (module := global_generator_of(value)) is not None:  # A copy would repeat itself for each model.
            return getattr, (module, value.__name__)
        try:
            return super().reducer_override(value)
        except NameError:  # An annotation names something that is imported only for type checkers.
            if not isinstance(value, FunctionType):
                raise
            return _same, (self._unannotated.setdefault(value, _without_annotations(value)),)


def _without_annotations(function: FunctionType) -> FunctionType:
    code, defaults, closure = function.__code__, function.__defaults__, function.__closure__
    copy = FunctionType(code, function.__globals__, None, defaults, closure, function.__kwdefaults__)
    vars(copy).update(vars(function))
    return copy


def _image(index: int) -> Sky | Texture:
    return _images[index]


def _same(value: Any) -> Any:
    return value


def _cached(key: int, function: Any, parameters: dict[str, Any]) -> Any:
    """Return a cached function, whose cache lasts from one model to the next."""
    return _cached_functions.setdefault(key, lru_cache(**parameters)(function))


def _pickled(function: Setup, modules_by_value: Iterable[ModuleType]) -> tuple[bytes, list[Sky | Texture]]:
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo:
        for module in modules_by_value:
            if module.__name__ in sys.modules and module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _SetupPickler(pickled := io.BytesIO())
        pickler.dump(function)
    return pickled.getvalue(), pickler.images


def _can_be_imported(module: ModuleType) -> bool:
    """Tell whether a module has the name of its file, as one that was loaded from a path need not."""
    return "__path__" in vars(module) or module.__name__.rpartition(".")[2] == Path(str(module.__file__)).stem


def _roots(module: ModuleType) -> list[str]:
    """Return the entries of `sys.path` that a module can be imported from."""
    places = vars(module).get("__path__") or [vars(module)["__file__"]]
    depth = module.__name__.count(".")
    return [str(root) for place in places for root in Path(place).absolute().parents[depth : depth + 1]]


@lru_cache(maxsize=1)
def _received(setup: StoredSetup) -> bytes:
    """Return the pickled function, having made this process ready for it."""
    data = setup.path.read_bytes()
    if hashlib.sha256(data).digest() != setup.checksum:  # Others may be able to write to a shared folder.
        raise ValueError(f"{setup.path} has changed since the run began")
    folders, lines, pickled, _images[:] = pickle.loads(data)
    sys.path += [folder for folder in folders if folder not in sys.path]
    for file, text in lines.items():
        linecache.cache[file] = (0, None, text, file)
    return pickled
