"""The state of one load. Every read from the disk goes through it, so that the limits always hold."""

import codecs
import stat
from functools import cached_property
from pathlib import Path

from ...errors import LoadError
from . import limits
from .side_files import SideFiles, Unavailable, real_path

# How a file begins: what it then is, and the suffixes under which it may still be read.
_SIGNATURES = {
    b"glTF\x01\0\0\0": ("a glTF 1.0 file", ()),
    b"glTF\x02\0\0\0": ("a GLB file", (".glb", ".gltf")),
    b"ply\n": ("a PLY file", (".ply",)),
    b"ply\r": ("a PLY file", (".ply",)),
    b"# .PCD": ("a PCD file", (".pcd",)),
    b"PK\x03\x04": ("a ZIP archive", (".3mf",)),
    b"\x1f\x8b\x08": ("a gzip archive", ()),
    b"\x89PNG": ("a PNG image", ()),
    b"\xff\xd8\xff": ("a JPEG image", ()),
    b"Kaydara FBX": ("an FBX file", ()),
    b"<!DOCTYPE html": ("a web page", ()),
    b"<!doctype html": ("a web page", ()),
    b"<html": ("a web page", ()),
    codecs.BOM_UTF32_LE: ("text in the encoding UTF-32", (".gltf", ".stl")),
    codecs.BOM_UTF32_BE: ("text in the encoding UTF-32", (".gltf", ".stl")),
}


class Source:
    """One load: where it may read, what it has read and left out, and what it may still unpack."""

    def __init__(
        self, path: Path, roots: list[Path], lights: bool, keeps_axes: bool, follows_materials: bool
    ) -> None:
        self.path = path
        self.wants_lights = lights
        self.keeps_axes = keeps_axes
        self.follows_materials = follows_materials
        self.files: set[Path] = set()
        self.warnings: dict[str, None] = {}  # a set that keeps its order
        self.geometry_budget = limits.Budget(limits.FREE_GEOMETRY_BYTES)
        self.image_budget = limits.Budget(limits.FREE_IMAGE_BYTES)
        self._roots = roots
        self._contents: dict[Path, bytes] = {}
        self._found: dict[tuple[str, Path | None], Path] = {}

    def warn(self, message: str) -> None:
        """Note something that was left out or mended. The user hears of it once, if the load succeeds."""
        self.warnings[message] = None

    def read_model(self) -> bytes:
        """Return the model file's bytes, unless they are plainly of another kind than its name says."""
        file = real_path(self.path)
        self.files.add(file)
        data = self.read(file)
        suffix, start = self.path.suffix.lower(), data[:64].lstrip()
        for signature, (kind, suffixes) in _SIGNATURES.items():
            if start.startswith(signature) and suffix not in suffixes:
                raise LoadError(f"it is {kind}, which cannot be read as {suffix}")
        return data

    def read(self, file: Path) -> bytes:
        """Return the bytes of a path that `find` gave."""
        if file not in self._contents:
            data = self._contents[file] = _read_regular_file(file)
            self.geometry_budget.earn(len(data))
            self.image_budget.earn(len(data))
        return self._contents[file]

    def find(self, name: str, folder: Path | None = None) -> Path:
        """Return the file that the model calls `name`, seen from `folder`, or raise `Unavailable`."""
        if (name, folder) not in self._found:
            file = self._found[name, folder] = self._side_files.find(name, folder)
            self.files.add(real_path(file))
        return self._found[name, folder]

    def note_file(self, name: str, folder: Path | None = None) -> bool:
        """Return whether a file that the model names exists. If so it joins `files`, without being read."""
        try:
            return bool(self.find(name, folder))
        except Unavailable:
            return False

    @cached_property
    def _side_files(self) -> SideFiles:
        return SideFiles(self.path, self._roots)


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
