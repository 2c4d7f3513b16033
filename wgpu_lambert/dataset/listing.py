"""Models that the user has named, in place of all under the folder."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from .._util.text import decode_text
from ..errors import LoadError
from ..loading import SUFFIXES
from .discovery import OnProblem, find_models, is_hidden, is_model


def read_list(path: Path) -> list[str]:
    """Return the paths in a text file that has one a line."""
    try:
        text = decode_text(path.read_bytes())
    except LoadError as error:
        raise LoadError(error.reason, path) from None
    if "\0" in text:
        raise ValueError(f"{path} is not a list of paths: save it as UTF-8 text, one path a line")
    lines = (line.strip() for line in text.splitlines())
    # A model's own name may start with "#" too.
    kept = (line for line in lines if line and (not line.startswith("#") or _is_one_name(line)))
    return [line[1:-1] if line[0] == line[-1] == '"' else line for line in kept]


def _is_one_name(line: str) -> bool:
    return is_model(line) and not line[1].isspace()


class ModelList:
    """Paths under a folder, each once and as `find_models` spells it. A folder stands for its models."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]], folder: Path, skip: Path) -> None:
        if isinstance(paths, str | bytes | os.PathLike) or not isinstance(paths, Iterable):
            raise TypeError(f"models must be a list of paths under the folder, not {paths!r}")
        self._folder, self._skip = folder.resolve(), skip
        self._names = dict.fromkeys(_name_under(folder, os.fsdecode(path)) for path in paths)
        if not self._names:
            raise ValueError("the list of models is empty")

    def covers(self, name: str) -> bool:
        """Tell whether a path is listed, or lies in a folder that is."""
        return name.removesuffix("/") in self._names or self._is_in_listed_folder(name)

    def find(self, on_problem: OnProblem) -> Iterator[str]:
        """Yield the models. Any other path goes to `on_problem`, with the reason."""
        for name in self._names:
            path = self._folder / name
            if not os.path.lexists(path):
                on_problem(name, f"there is no such file under {self._folder}")
            elif name != "." and any(map(is_hidden, name.split("/"))):
                on_problem(name, "names that start with a dot are left out")
            elif not os.path.isdir(path) and not is_model(name):
                on_problem(name, f"it is not a model ({', '.join(SUFFIXES)})")
            elif self._is_in_listed_folder(name):
                continue
            elif os.path.isdir(path):
                yield from find_models(path, self._skip, on_problem, "" if name == "." else f"{name}/")
            else:
                yield name

    def _is_in_listed_folder(self, name: str) -> bool:
        return any(parent.as_posix() in self._names for parent in Path(name).parents)


def _name_under(folder: Path, path: str) -> str:
    """Return a path relative to `folder` with forward slashes, or raise ValueError if it leads outside."""
    name = path
    if not path:
        raise ValueError("the list of models holds an empty path")
    if "\\" in path and (os.name == "nt" or not os.path.lexists(folder / path)):
        name = path.replace("\\", "/")
    if os.path.isabs(name):
        whole = Path(os.path.normpath(name))
        for root in (Path(os.path.abspath(folder)), folder.resolve()):
            if whole.is_relative_to(root):
                return whole.relative_to(root).as_posix()
    name = posixpath.normpath(name)
    has_drive = PureWindowsPath(name).drive and (os.name == "nt" or name[2:3] == "/")
    if has_drive or name.split("/")[0] in ("", ".."):
        raise ValueError(f"the listed path {path} is not under {folder}")
    return name
