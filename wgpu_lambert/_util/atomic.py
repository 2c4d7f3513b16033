"""Writing a file whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole. Missing folders are made.

    If there is an old file to lose in a power cut, or with `durable`, this waits for the disk first.
    Write through the file's own methods: numpy and Pillow, given its descriptor, overlook short writes.
    """
    exists = path.exists()
    if exists and not path.is_file():  # Renaming would do away with a pipe or a device.
        raise FileExistsError(errno.EEXIST, "It is not an ordinary file", str(path))
    if path.is_symlink():
        path = path.resolve()
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:48]}.{os.urandom(4).hex()}.part")
    try:
        with errors_naming(path):
            with open(partial, "xb") as file:
                with suppress(FileNotFoundError):
                    partial.chmod(path.stat().st_mode)  # a private file stays private
                yield file
                if exists or durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Make the system's errors name `path`. A failed write names no file, or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
