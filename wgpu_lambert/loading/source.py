"""The only door to the disk: a model, and those files that it names and may read."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..errors import LoadError
from . import limits

_SIGNATURES = {
    b"glTF\x01\0\0\0": ("a glTF 1.0 file", ()),
    b"glTF\x02\0\0\0": ("a GLB file", (".glb", ".gltf")),
    b"ply\n": ("a PLY file", (".ply",)),
    b"ply\r": ("a PLY file", (".ply",)),
    b"PK\x03\x04": ("a ZIP archive", (".3mf",)),
    b"\x1f\x8b\x08": ("a gzip archive", ()),
    b"\x89PNG": ("a PNG image", ()),
    b"\xff\xd8\xff": ("a JPEG image", ()),
    b"Kaydara FBX": ("an FBX file", ()),
    b"<!DOCTYPE html": ("a web page", ()),
    b"<!doctype html": ("a web page", ()),
    b"<html": ("a web page", ()),
}
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_MAX_NAME_LENGTH = 4096


class Unavailable(LoadError):
    """A file cannot be had. A model can do without some, such as its textures."""


class Source:
    """One load: where it may read, what it has read and left out, and what it may still unpack."""

    def __init__(self, path: Path, root: Path | None, lights: bool, keeps_axes: bool) -> None:
        self.path = path
        self.wants_lights = lights
        self.keeps_axes = keeps_axes
        self.folder = Path(os.path.realpath(path.parent))
        self.files: set[Path] = set()
        self.omissions: dict[str, None] = {}
        self.geometry_budget = limits.Budget(limits.FREE_GEOMETRY_BYTES)
        self.image_budget = limits.Budget(limits.FREE_IMAGE_BYTES)
        self._roots = [self.folder] if root is None else [Path(os.path.realpath(root)), self.folder]
        self._contents: dict[Path, bytes] = {}
        self._listings: dict[Path, dict[str, str]] = {}

    def warn(self, omission: str) -> None:
        """Note something that was left out. The user hears of it once, if the load succeeds."""
        self.omissions[omission] = None

    def read_model(self) -> bytes:
        """Return the model file's bytes, unless they are plainly of another kind than its name says."""
        data = self.read(Path(os.path.realpath(self.path)))
        suffix, start = self.path.suffix.lower(), data[:64].lstrip()
        for signature, (kind, suffixes) in _SIGNATURES.items():
            if start.startswith(signature) and suffix not in suffixes:
                raise LoadError(f"it is {kind}, which cannot be read as {suffix}")
        return data

    def read(self, file: Path) -> bytes:
        """Return the bytes of a path that `find` gave."""
        if file not in self._contents:
            data = self._contents[file] = _read_regular_file(file)
            self.files.add(file)
            self.geometry_budget.earn(len(data))
            self.image_budget.earn(len(data))
        return self._contents[file]

    def find(self, name: str, folder: Path | None = None) -> Path:
        """Return the file that the model calls `name`, seen from `folder`, or raise `Unavailable`.

        Authors' paths rarely survive a download, so ever shorter ends of the path are tried too.
        """
        if _URL.match(name):
            raise Unavailable("it is a URL, and loading never uses the network")
        if "\0" in name or len(name) > _MAX_NAME_LENGTH:
            raise Unavailable("that is not a file name")
        name = re.sub(r"(?i)^file:(//)?(/(?=[a-z]:))?", "", name.replace("\\", "/"))
        escapes = False
        for candidate in self._candidates(name, folder or self.folder):
            try:
                file = self._walk(Path(os.path.normpath(candidate)))
            except Unavailable:
                escapes = True
            else:
                if file is not None:
                    self.files.add(file)
                    return file
        if escapes:
            raise Unavailable("it lies outside the model's folder (pass root= to allow a wider one)")
        raise Unavailable("there is no such file")

    def mention(self, name: str, folder: Path | None = None) -> bool:
        """Count a file among the model's own without reading it, and say whether it exists."""
        try:
            return bool(self.find(name, folder))
        except Unavailable:
            return False

    def _candidates(self, name: str, folder: Path) -> Iterator[Path]:
        yield folder / name
        yield folder / name.lstrip("/")  # 3ds Max writes a relative path as file:///../maps/wood.png
        parts = [part for part in name.split("/") if part not in ("", ".", "..") and ":" not in part][-8:]
        for start in range(len(parts)):
            for base in dict.fromkeys((folder, self.folder, *self._roots)):
                yield base.joinpath(*parts[start:])
        yield self.folder.joinpath("textures", *parts[-1:])

    def _walk(self, path: Path) -> Path | None:
        """Follow `path` down from its root, in any letter case.

        The first check is on the text alone, as on Windows merely resolving //host/share connects to it.
        """
        here = self._root_of(path)
        for part in path.relative_to(here).parts:
            spelling = part if os.path.lexists(here / part) else self._listing(here).get(_folded(part))
            if spelling is None:
                return None
            here = Path(os.path.realpath(here / spelling))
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


def _folded(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", name).casefold()


def _read_regular_file(file: Path) -> bytes:
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unavailable("it is not a regular file")
        if status.st_size > limits.MAX_FILE_BYTES:
            raise Unavailable(f"it is larger than the limit of {limits.MAX_FILE_BYTES >> 30} GiB")
        data = file.read_bytes()
    except OSError as error:
        raise Unavailable(error.strerror) from error
    if not data:
        raise Unavailable("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise Unavailable("it is a Git LFS pointer; fetch the real file with `git lfs pull`")
    return data
