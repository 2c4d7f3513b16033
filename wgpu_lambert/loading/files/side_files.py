"""Where a model may look for the files that it names, and how it finds them there.

Whoever made a model controls its folder and all below it, symbolic links included. So nothing that is found
there, such as a package's manifest, may let the search reach further.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ...errors import LoadError

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PACKAGE_URI = re.compile(r"(model|package)://", re.IGNORECASE)
_MAX_NAME_LENGTH = 4096
_TEXTURE_FOLDERS = ("textures", "materials/textures", "materials", "images")

_MANIFESTS = ("model.config", "package.xml")  # Gazebo's and ROS's
_PACKAGE_DEPTH = 5
# A ShapeNet id is two hexadecimal numbers without their leading zeros or, in a numbered category, a UUID.
_SHAPENET_FOLDER = re.compile(r"/([0-9a-f]{24,32}|\d{8}/u?[0-9a-f]{8}(-[0-9a-f]{4,12}){4})/models\Z")
_STORED_FILE = re.compile(
    r"(?P<named>.*/(annex/objects|\.dvc/cache))/.+|(?P<hashed>.*?)(/[0-9a-f]{2})*/[0-9a-f]{30,}"
)


class Unavailable(LoadError):
    """A file is missing, out of reach or unreadable. A model can do without some, such as its textures."""


class SideFiles:
    """The files that a model may read: in its folder, in its package, under `roots`, or in its store.

    A package is one of Gazebo, ROS or ShapeNet. A store is a download cache that the model is a link into.
    """

    def __init__(self, model: Path, roots: list[Path]) -> None:
        self._folder = folder = real_path(model.parent)
        self._packages = _packages_around(folder)
        self._roots = [folder, *self._packages, *map(real_path, roots)]
        above = (each for each in folder.parents if any(map(each.is_relative_to, self._roots)))
        self._bases = [folder, *above, *self._roots]
        self._store = _store_of(folder / model.name)
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str, folder: Path | None = None) -> Path:
        """Return the file that the model calls `name`, seen from `folder`, or raise `Unavailable`.

        Authors' paths rarely survive a download, so ever shorter ends of the path are tried too.
        """
        if _URL.match(name) and not _PACKAGE_URI.match(name):
            raise Unavailable("it is a URL, and loading never uses the network")
        if "\0" in name or len(name) > _MAX_NAME_LENGTH:
            raise Unavailable("that is not a file name")
        name = re.sub(r"(?i)^file:(//)?(/(?=[a-z]:))?", "", name.replace("\\", "/"))
        escapes = False
        for candidate in self._candidates(name, folder or self._folder):
            try:
                if (file := self._walk(Path(os.path.normpath(candidate)))) is not None:
                    return file
            except Unavailable:
                escapes = True
        if escapes:
            raise Unavailable("it lies outside the model's folder (pass root= to allow a wider one)")
        raise Unavailable("there is no such file")

    def _candidates(self, name: str, folder: Path) -> Iterator[Path]:
        if uri := _PACKAGE_URI.match(name):  # It begins with the name of this package or of one beside it.
            name = name[uri.end() :]
            yield from (package.parent / name for package in self._packages or [self._folder.parent])
        yield folder / name
        yield folder / name.lstrip("/")  # 3ds Max writes a relative path as file:///../maps/wood.png
        parts = [part for part in name.split("/") if part not in ("", ".", "..") and ":" not in part][-8:]
        # The nearest folder is searched in full first, so a file of the same name further up never wins.
        for base in dict.fromkeys((folder, *self._bases)):
            yield from (base.joinpath(*parts[start:]) for start in range(len(parts)))
            yield from (base.joinpath(inner, *parts[-1:]) for inner in _TEXTURE_FOLDERS)

    def _walk(self, path: Path) -> Path | None:
        """Follow `path` down from its root, in any letter case.

        The path is checked against the roots before the disk is asked about it, because on Windows merely
        resolving //host/share connects to that host.
        """
        here = self._root_of(path)
        parts = path.parts[len(here.parts) :]
        for depth, part in enumerate(parts, 1):
            spelling = part if os.path.lexists(here / part) else self._listing(here).get(_folded(part))
            if spelling is None:
                return None
            here /= spelling
            # A link into the store is not resolved: the names inside that file are relative to the link.
            if not (depth == len(parts) and self._store and _store_of(here) == self._store):
                here = real_path(here)
                self._root_of(here)
        return here if os.path.isfile(here) else None

    def _root_of(self, path: Path) -> Path:
        for root in self._roots:
            if path.is_relative_to(root):
                return root
        raise Unavailable

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            try:
                names = sorted(os.listdir(folder))
            except OSError:
                names = []
            self._listings[folder] = {_folded(name): name for name in names}
        return self._listings[folder]


def real_path(path: Path) -> Path:
    """Return `path` with its links resolved. Unlike `Path.resolve`, a loop of links does not raise."""
    return Path(os.path.realpath(path))


def _packages_around(folder: Path) -> list[Path]:
    """Return the folders above a model's that hold its package, nearest first."""
    if _SHAPENET_FOLDER.search(folder.as_posix()):
        return [folder.parent]
    return [
        above
        for above in folder.parents[:_PACKAGE_DEPTH]
        if any(os.path.isfile(os.path.join(above, manifest)) for manifest in _MANIFESTS)
    ]


def _store_of(link: Path) -> str | None:
    """Return the cache of Hugging Face, DVC or git-annex that a link leads into, if it does.

    A store is known by its layout, in which files are named by their hashes. If any folder counted, a model
    and a texture that were both links into it would let the model's author read from that folder.
    """
    if not os.path.islink(link):
        return None
    target = real_path(link)
    if target.parent.name == "blobs" and link.is_relative_to(target.parent.with_name("snapshots")):
        return target.parent.as_posix()
    stored = _STORED_FILE.fullmatch(target.as_posix())
    return None if stored is None else stored["named"] or stored["hashed"]


def _folded(name: str) -> str:
    # macOS stores an accented letter as two characters, which NFC joins.
    return unicodedata.normalize("NFC", name).casefold()
