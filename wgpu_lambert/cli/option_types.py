"""The `type=` functions of the options, which turn the text that people type into values."""

import math
import re
from argparse import ArgumentTypeError
from typing import Any

from ..dataset.appearance import SIDES
from ..output.table import OUTPUTS


def output_path(text: str) -> str:
    """Read a path to write to. It stays text, since a Path drops the last slash, which marks a folder."""
    if not text:  # This is what a shell variable that was never set gives.
        raise ArgumentTypeError("expected a path, not an empty one: '.' is the current folder")
    return text


def size(text: str) -> tuple[int, int]:
    """Read "512" or "640x480" as (width, height)."""
    match = re.fullmatch(r"([1-9]\d*)(?:\s*[xX,]\s*([1-9]\d*))?", text.strip())
    if match is None:
        raise ArgumentTypeError(f"expected pixels such as 512 or 640x480, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def span(text: str) -> float | tuple[float, float]:
    """Read "40", or a range such as "30:60"."""
    return _one_or_range(text, float, "a number such as 40, or a range such as 30:60")


def count_span(text: str) -> int | tuple[int, int]:
    """Read "3", or a range such as "2:4"."""
    return _one_or_range(text, int, "a whole number such as 3, or a range such as 2:4")


def _one_or_range(text: str, kind: type, expected: str) -> Any:
    least, colon, most = text.partition(":")
    try:
        return (kind(least), kind(most)) if colon else kind(text)
    except ValueError:
        raise ArgumentTypeError(f"expected {expected}, not {text!r}") from None


def view(text: str) -> tuple[float, ...]:
    """Read a side's name or "30,20" as (azimuth, elevation), and "1,1,1" as a direction."""
    numbers = SIDES.get(text.lower()) or _numbers(text)
    if len(numbers) not in (2, 3) or numbers == (0, 0, 0):
        raise ArgumentTypeError(f"expected {', '.join(SIDES)}, AZIMUTH,ELEVATION or X,Y,Z, not {text!r}")
    return numbers


def color(text: str) -> Any:
    """Read "transparent", "#rrggbb" with or without its "#", a CSS name, or "R,G,B"."""
    if text.lower() in ("transparent", "none"):
        return None
    if re.fullmatch(r"([0-9a-fA-F]{2}){3,4}", text):  # A shell takes an unquoted "#" for a comment.
        return f"#{text}"
    numbers = _numbers(text)
    if not numbers:
        return text
    channels = [int(number) if number.is_integer() else number for number in numbers]
    return channels if len(channels) > 1 else channels[0]


def is_color(text: str) -> bool:
    """Tell whether `color` reads the text as a colour that exists."""
    from ..color import rgba

    try:
        rgba(color(text) or 0)
    except TypeError, ValueError:
        return False
    return True


def name(text: str) -> str:
    """Read a name in any case, with hyphens or underscores."""
    return text.strip().lower().replace("-", "_")


def names(text: str) -> list[str]:
    """Read "color,depth". A built-in output may be spelled freely, but an attribute's name stays as it is."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    return [usual if (usual := name(part).replace("colour", "color")) in OUTPUTS else part for part in parts]


def axis(text: str) -> str:
    """Read "Z", "+z" or "-y"."""
    return text.lower().removeprefix("+")


def _numbers(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
