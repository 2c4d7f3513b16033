"""Rewriting a shader to read its tables from textures, which `device/mirrors.py` keeps equal to the buffers.

In Mesa 22, lavapipe loops over its lanes for each word that it loads from storage. It fetches the four
words of a texel in a third of the time of one such word.
"""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..device.mirrors import ROW_TEXELS

DECLARATION = re.compile(r"var<storage> (\w+): array<(\w+)>;  // mirrored on a CPU")


class Table(NamedTuple):
    """An array in storage: its variable's `name`, and the WGSL type and the dtype of a row."""

    name: str
    row_type: str
    dtype: np.dtype[Any]

    @property
    def texel_words(self) -> int:
        """The most words that a texel can hold, so that each row is a whole number of texels."""
        return math.gcd(self.dtype.itemsize // 4, 4)


@lru_cache(maxsize=256)
def with_mirrors(source: str, tables: tuple[Table, ...]) -> str:
    """Return WGSL in which `table[index]` calls a function, and a table's declaration is of a texture."""
    by_name = {table.name: table for table in tables}
    lookup = re.compile(rf"\b({'|'.join(by_name)})\[([^][]*)\]")
    count = 1
    while count:  # the innermost first
        source, count = lookup.subn(r"\1_row(\2)", source)
    return DECLARATION.sub(lambda match: _declared(by_name[match[1]]), source)


@cache
def _declared(table: Table) -> str:
    words, texels = table.texel_words, table.dtype.itemsize // (4 * table.texel_words)
    lines = [f"let first = index * {texels}u;"]
    for texel in range(texels):
        place = f"vec2u((first + {texel}u) % {ROW_TEXELS}u, (first + {texel}u) / {ROW_TEXELS}u)"
        lines.append(f"let texel{texel} = textureLoad({table.name}, {place}, 0);")
    lines.append(f"var row: {table.row_type};")
    for path, dtype, word in _numbers("row", table.dtype, 0):
        lines.append(f"{path} = bitcast<{dtype.kind}32>(texel{word // words}[{word % words}]);")
    body = "\n    ".join([*lines, "return row;"])
    function = f"fn {table.name}_row(index: u32) -> {table.row_type} {{\n    {body}\n}}"
    return f"var {table.name}: texture_2d<u32>;\n{function}"


def _numbers(path: str, dtype: np.dtype[Any], word: int) -> Iterator[tuple[str, np.dtype[Any], int]]:
    """Yield each number in a value of structs and vectors: how WGSL names it, its dtype, and its word."""
    if dtype.fields is not None:
        for name, (member, offset, *_) in dtype.fields.items():
            yield from _numbers(f"{path}.{name}", member, word + offset // 4)
    elif dtype.shape:
        yield from (
            (f"{path}.{axis}", dtype.base, word + nth) for nth, axis in enumerate("xyzw"[: dtype.shape[0]])
        )
    else:
        yield path, dtype, word
