"""Which models a run has: all under its folder, or those that the user has named.

The folder is looked through in memory that does not grow with the number of models.
"""

import errno
import os
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from .._util.text import decode_text
from ..errors import LoadError
from ..loading import SUFFIXES

OnProblem = Callable[[str, str], None]  # takes a path under the folder, and the reason

_LEADS_NOWHERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class LatestChanges(NamedTuple):
    """Two times under a folder, in ns: the latest at which a file may have appeared, and the latest at
    which a link to a side file was made.
    """

    appearance: int
    link: int


def find_models(
    folder: Path, skip: Path, on_problem: OnProblem = lambda *_: None, prefix: str = ""
) -> Iterator[str]:
    """Yield each model's path under `folder`, with forward slashes and after `prefix`.

    Links are followed, unless they lead in a circle. Hidden names (which include the "._a.obj" that
    macOS leaves in archives) and the folder `skip` are left out. So is a folder that cannot be read,
    whose path goes to `on_problem`.
    """
    for name, _, is_folder in _walk(str(folder), prefix, _real_paths(folder, skip), on_problem):
        if not is_folder and is_model(name):
            yield name


def latest_changes(folder: Path, skip: Path) -> LatestChanges:
    """Return the latest changes to the names under `folder`, which is searched as by `find_models`."""
    appearance, link = changed_at(folder.stat()), 0
    for name, entry, is_folder in _walk(str(folder), "", _real_paths(folder, skip), lambda *_: None):
        is_side_link = entry.is_symlink() and not is_model(name)
        with suppress(OSError):
            if is_side_link:
                link = max(link, changed_at(entry.stat(follow_symlinks=False)))
            if is_side_link or is_folder:  # A link's target may be newer than the link.
                appearance = max(appearance, changed_at(entry.stat()))
    return LatestChanges(appearance, link)


def changed_at(status: os.stat_result) -> int:
    """Return when a file or a folder last changed, in ns. Unpacking and copying often set back `st_mtime`."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def is_hidden(name: str) -> bool:
    """Tell whether an entry of a folder is the system's or a program's own."""
    return name.startswith(".") or name == "lost+found"


def is_model(name: str) -> bool:
    """Tell whether a name has the suffix of a format that can be loaded."""
    return os.path.splitext(name)[1].lower() in SUFFIXES


def _unreadable(error: OSError) -> str:
    return f"the folder cannot be read: {error.strerror}"


def _real_paths(*folders: Path) -> frozenset[str]:
    return frozenset(map(os.path.realpath, folders))


def _walk(
    directory: str, prefix: str, excluded: frozenset[str], on_problem: OnProblem
) -> Iterator[tuple[str, os.DirEntry[str], bool]]:
    """Yield the path of each entry, the entry, and whether it is a folder.

    `excluded` holds the real paths of folders not to enter. Each parent is added, which ends loops of links.
    """
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if is_hidden(entry.name):
                    continue
                name = prefix + entry.name
                if not _is_folder(entry, name, on_problem):
                    yield name, entry, False
                elif (real := os.path.realpath(entry)) not in excluded:
                    yield name, entry, True
                    yield from _walk(entry.path, f"{name}/", excluded | {real}, on_problem)
    except OSError as error:
        if not prefix:
            raise
        on_problem(prefix, _unreadable(error))


def _is_folder(entry: os.DirEntry[str], name: str, on_problem: OnProblem) -> bool:
    try:
        return entry.is_dir()
    except OSError as error:
        # A link with no suffix, whose target we may not read, may well lead to a folder of models.
        if error.errno not in _LEADS_NOWHERE and not os.path.splitext(name)[1]:
            on_problem(f"{name}/", _unreadable(error))
        return False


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
