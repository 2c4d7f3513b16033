"""Lines and numbers of text formats, found with array operations instead of a loop over lines."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util.text import decode_text, printable, refuse_utf_16
from ...errors import LoadError
from ...parts.indexing import Indices, starts_of

SPACE, NEWLINE = 32, 10
_BLOCK_BYTES = 1 << 20  # keeps the temporary arrays in the processor's cache
_MSVC_NAN = re.compile(rb"1\.#\w+")  # Microsoft's C library prints NaN as 1.#QNAN, which is no comment
_COMMENT = re.compile(rb"#(?<!1\.#(?=QNAN|IND|INF)).*")


class BadNumber(LoadError):
    """A word stands where a number should. `line` counts from 0 in the text that was parsed."""

    def __init__(self, word: bytes, line: int, expected: str) -> None:
        super().__init__(f"{printable(decode_text(word[:40]))!r} is not {expected}")
        self.line = line


def plain_lines(data: bytes) -> bytes:
    """Return a text file's bytes with no byte-order mark, and a bare newline after every line.

    They stay bytes because numbers are parsed in bulk. Only names go on to `decode_text`.
    """
    refuse_utf_16(data)
    # Some exporters pad with NUL, and DOS programs end with Ctrl-Z.
    data = data.removeprefix(codecs.BOM_UTF8).rstrip(b"\0\x1a")
    if b"\0" in data:
        raise LoadError("it holds binary data where text should be")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def without_comments(text: bytes) -> bytes:
    """Cut each line at its `#`."""
    return _COMMENT.sub(b"", text) if b"#" in text else text


def blocks(text: bytes) -> Iterator[bytes]:
    """Cut `plain_lines` into pieces of whole lines."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _BLOCK_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def word_starts(characters: NDArray[np.uint8]) -> Indices:
    """Return where each run of visible characters begins."""
    visible = characters > SPACE
    first = visible.copy()
    first[1:] &= ~visible[:-1]
    return np.flatnonzero(first)


def numbers(text: bytes, dtype: type = np.float64, count: int | None = None) -> NDArray[Any]:
    """Return the numbers between the blanks of `text`, whose `count` of words may be known already.

    A comma in a number is a decimal comma.
    """
    if count is None:
        count = len(word_starts(np.frombuffer(text, np.uint8)))
    readable = text.replace(b",", b".")
    if b"#" in text:
        readable = _MSVC_NAN.sub(b"nan", readable)
    try:
        values: NDArray[Any] = np.fromstring(readable, dtype, sep=" ") if count else np.zeros(0, dtype)
        if len(values) == count:
            return values
    except ValueError:
        pass
    # Something is wrong. Go through the words one by one, to say which and where.
    kind, expected = (float, "a number") if dtype is np.float64 else (int, "a whole number")
    for line, words in enumerate(text.split(b"\n")):
        for word in words.split():
            try:
                kind(_MSVC_NAN.sub(b"nan", word).replace(b",", b".").replace(b"_", b"?"))
            except ValueError:
                raise BadNumber(word, line, expected) from None
    raise LoadError("its numbers cannot be read")


class Rows(NamedTuple):
    """Lines of numbers: all their values in a run, and how many are on each line."""

    values: NDArray[Any]
    counts: Indices

    @classmethod
    def parse(cls, text: bytes, dtype: type = np.float64) -> Rows:
        """Parse lines that each end in a newline."""
        characters = np.frombuffer(text, np.uint8)
        words = word_starts(characters)
        counts = np.diff(np.searchsorted(words, np.flatnonzero(characters == NEWLINE)), prepend=0)
        return cls(numbers(text, dtype, len(words)), counts)

    @classmethod
    def parse_all(cls, text: bytes, first_line: int = 1) -> Rows:
        """Parse a text of any length that has nothing but numbers, leaving out its empty lines."""
        parts = []
        for block in blocks(text):
            try:
                parts.append(cls.parse(block))
            except BadNumber as error:
                raise LoadError(f"line {first_line + error.line}: {error}") from None
            first_line += len(parts[-1].counts)
        values, counts = cls.join(parts)
        return cls(values, counts[counts > 0])

    @classmethod
    def join(cls, parts: list[Rows]) -> Rows:
        if not parts:
            return cls(np.zeros(0), np.zeros(0, np.intp))
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def columns(self, first: int | Indices, width: int, missing: float = 0.0) -> NDArray[np.float64]:
        """Return (lines, width) values from column `first` on, with `missing` past a line's end."""
        values, counts = self
        if not len(values):
            return np.full((len(counts), width), missing)
        if isinstance(first, int) and first + width <= counts.min() == counts.max():
            return values.reshape(len(counts), -1)[:, first : first + width]
        column = np.add.outer(first, np.arange(width))
        taken = values.take(starts_of(counts)[:, None] + column, mode="clip")
        return np.where(column < counts[:, None], taken, missing)


def even_rows(text: bytes, first_line: int, width: int | None = None) -> NDArray[np.float64]:
    """Return the (lines, width) numbers of a text whose lines are equally long: by default, as its first."""
    values, counts = Rows.parse_all(text, first_line)
    width = width or int(counts[:1].sum())
    if len(odd := np.flatnonzero(counts != width)):
        start = word_starts(np.frombuffer(text, np.uint8))[odd[0] * width]
        hint = "; is the file cut short?" if odd[0] == len(counts) - 1 and counts[-1] < width else ""
        line = first_line + text.count(b"\n", 0, start)
        raise LoadError(f"line {line}: it has {counts[odd[0]]} number(s), not {width}{hint}")
    return values.reshape(len(counts), width)


class KeywordLines:
    """A block of lines that each begin with a keyword. `first_line` is the number of its first one."""

    def __init__(self, block: bytes, first_line: int) -> None:
        self.first_line = first_line
        self.block = block
        self._characters = np.frombuffer(block, np.uint8)
        self._ends = np.flatnonzero(self._characters == NEWLINE)
        self._lengths = np.diff(self._ends, prepend=-1)
        self._keywords = self._ends + 1 - self._lengths
        self._initials = self._characters[self._keywords]
        if ((self._initials <= SPACE) & (self._lengths > 1)).any():
            words = np.append(word_starts(self._characters), len(block))
            self._keywords = np.minimum(words[np.searchsorted(words, self._keywords)], self._ends)
            self._initials = self._characters[self._keywords]

    def __len__(self) -> int:
        return len(self._ends)

    def find(self, keyword: bytes) -> Indices:
        """Return the lines, counted from 0, whose first word is `keyword`."""
        lines = np.flatnonzero(self._initials == keyword[0])
        for offset, letter in enumerate(keyword[1:], 1):
            lines = lines[self._characters[self._keywords[lines] + offset] == letter]
        return lines[self._characters[self._keywords[lines] + len(keyword)] <= SPACE]

    def other_than(self, known: list[Indices]) -> Indices:
        """Return the lines that are not in `known`, nor empty, nor comments."""
        other = (self._initials > SPACE) & (self._initials != ord("#"))
        other[np.concatenate(known)] = False
        return np.flatnonzero(other)

    def span(self, line: int) -> slice:
        """Return where one line lies in the block, from its keyword on."""
        return slice(self._keywords[line], self._ends[line])

    def arguments(self, lines: Indices, keyword: bytes) -> bytes:
        """Return these lines in one text, with their keyword blanked and their comments cut."""
        if not len(lines):
            return b""
        chosen = np.zeros(len(self), bool)
        chosen[lines] = True
        characters = self._characters[np.repeat(chosen, self._lengths)]
        keywords = np.cumsum(self._lengths[lines]) - 1 - (self._ends[lines] - self._keywords[lines])
        for offset in range(len(keyword)):
            characters[keywords + offset] = SPACE
        return without_comments(characters.tobytes())

    def rows(self, lines: Indices, keyword: bytes, at_least: int) -> Rows:
        """Return the numbers after the keyword on these lines."""
        try:
            rows = Rows.parse(self.arguments(lines, keyword))
        except BadNumber as error:
            raise self.error(lines[error.line], str(error)) from None
        short = lines[rows.counts < at_least]
        if len(short):
            raise self.error(
                short[0], f"'{keyword.decode()}' needs {at_least} numbers; is the file cut short?"
            )
        return rows

    def error(self, line: int, cause: str) -> LoadError:
        return LoadError(f"line {self.first_line + line}: {cause}")
