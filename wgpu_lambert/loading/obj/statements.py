"""The arguments of MTL's statements: numbers, and a map's options and file name."""

import re
from typing import Any

import numpy as np

from ...errors import LoadError
from ...parts.conventions import flipped_transform
from ..files.text import numbers, without_comments

_OPTION = re.compile(
    r"-(?:(o|s|t|mm)((?:\s+[-+]?[\d.,]+(?:e[-+]?\d+)?(?=\s)){1,3})"
    r"|(blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+))\s+",
    re.IGNORECASE,
)
_AFTER_NAME = re.compile(r"(\.\w+)\s+(#|-\w+\s)(?!.*\.[A-Za-z]\w+$).*")  # a comment or more options


def split_map(argument: str) -> tuple[dict[str, str], str]:
    """Return the options and the file name of a map statement."""
    options, at = {}, 0
    while match := _OPTION.match(argument, at):
        options[(match[1] or match[3]).lower()] = (match[2] or match[4]).lower()
        at = match.end()
    name = _AFTER_NAME.sub(r"\1", argument[at:][:4096])
    return options, name.strip('"')


def finite_numbers(text: str) -> list[float]:
    """Return the numbers before any comment. There must be one at least."""
    values = numbers(without_comments(text.encode(errors="replace")))
    if not len(values) or not np.isfinite(values).all():
        raise LoadError(f"{text!r} should be finite numbers")
    return values.tolist()


def sampler_of(options: dict[str, str]) -> dict[str, Any]:
    """Return `Texture`'s sampler arguments for a map's options."""
    sampler: dict[str, Any] = {"wrap": "clamp"} if options.get("clamp") == "on" else {}
    if "o" in options or "s" in options:
        left, bottom = [*finite_numbers(options.get("o", "0")), 0.0][:2]
        width, height = [*finite_numbers(options.get("s", "1")), 1.0][:2]
        sampler["transform"] = flipped_transform(width, height, left, bottom)
    return sampler
