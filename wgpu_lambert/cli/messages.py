"""What the command prints: one line for each thing that it has to say."""

import sys
from typing import Any

# The library's messages advise on Python arguments. The command's user needs the options' names instead.
_OPTIONS = {"pass root=": "pass --root", " depth_unit": " --depth-unit"}


def say(text: object) -> None:
    """Print a result."""
    print(_one_line(text))


def complain(text: object, kind: str = "error") -> None:
    """Print an error or a warning."""
    line = _one_line(text)
    for argument, option in _OPTIONS.items():
        line = line.replace(argument, option)
    print(f"wgpu-lambert: {kind}: {line}", file=sys.stderr)


def show_warning(message: object, *_: Any, **__: Any) -> None:
    """Stand in for `warnings.showwarning`, whose file and line mean nothing to the command's user."""
    complain(message, "warning")


def describe(error: BaseException) -> str:
    """Return an exception's message without the "[Errno 2]" and the quotes that Python adds."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))


def _one_line(text: object) -> str:
    # Names come from downloaded files, so control characters are escaped before a terminal can obey them.
    joined = " ".join(line.strip() for line in str(text).splitlines())
    printable = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in joined)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable.encode(encoding, "backslashreplace").decode(encoding)
