"""Writing a file whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole. Missing folders are made."""
    if path.exists() and not path.is_file():  # Renaming would do away with a pipe or a device.
        raise FileExistsError(errno.EEXIST, "It is not an ordinary file", str(path))
    if path.is_symlink():
        path = path.resolve()
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:48]}.{os.urandom(4).hex()}.part")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(path.stat().st_mode)  # a private file stays private
            yield file
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError) and error.filename == str(partial):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
