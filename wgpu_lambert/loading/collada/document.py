"""A COLLADA file's elements, its references and its arrays of numbers."""

from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ...errors import LoadError
from ..files.limits import MIB
from ..files.markup import XmlReader
from ..files.source import Source
from ..files.text import numbers


class ColladaDocument:
    """A parsed .dae file."""

    def __init__(self, data: bytes, source: Source) -> None:
        self.source = source
        self.root = XmlReader().parse(_pieces(data.lstrip()))
        if self.root.tag != "COLLADA":
            raise LoadError(f"it is XML but not COLLADA: its root is <{self.root.tag}>")
        # Exporters give one id to elements of different kinds, so a reference also says which it wants.
        self._elements = {
            (each.tag, each.get("id")): each for each in reversed(list(self.root.iter())) if each.get("id")
        }
        self._arrays: dict[Element, Array] = {}

    def lookup(self, url: str | None, *tags: str) -> Element | None:
        """Return the element with one of these tags that a URL or a bare id refers to, if there is one."""
        name = (url or "").strip().removeprefix("#")
        keys = ((tag, spelling) for spelling in (name, unquote(name)) for tag in tags)
        return next((self._elements[key] for key in keys if key in self._elements), None)

    def resolve(self, url: str | None, *tags: str) -> Element:
        """Like `lookup`, but the element must exist."""
        element = self.lookup(url, *tags)
        if element is None:
            raise LoadError(f"it refers to the {tags[0]} {url!r}, which is not in the file")
        return element

    def table(self, url: str | None) -> Array:
        """Return the (count, k) numbers of a <source>, as its accessor lays them out."""
        source = self.resolve(url, "source")
        if source not in self._arrays:
            accessor = required(source, "technique_common/accessor")
            array = self.lookup(accessor.get("source"), "float_array", "int_array")
            values = floats(required(source, "float_array") if array is None else array)
            self.source.geometry_budget.spend(values.nbytes, f"the source {url!r}")
            stride, offset = int(accessor.get("stride", 1)), int(accessor.get("offset", 0))
            # Some exporters count numbers where they should count rows. Indices are checked either way.
            count = min(int(accessor.attrib["count"]), len(values) // stride)
            rows = np.roll(values, -offset)[: count * stride].reshape(-1, stride)
            named = [column for column, param in enumerate(accessor.iterfind("param")) if param.get("name")]
            self._arrays[source] = rows[:, named] if 1 < len(named) < stride else rows
        return self._arrays[source]

    def names(self, url: str | None) -> list[str]:
        """Return the words of a <source> of names or ids."""
        arrays = (each for each in self.resolve(url, "source") if each.tag.endswith("_array"))
        return [word for array in arrays for word in (array.text or "").split()]


def required(element: Element, path: str) -> Element:
    """Return the descendant at `path`, which must exist."""
    found = element.find(path)
    if found is None:
        raise LoadError(f"a <{element.tag}> has no <{path}>")
    return found


def floats(element: Element) -> Array:
    """Return the numbers in an element's text."""
    return numbers((element.text or "").encode())


def integers(*elements: Element) -> Array:
    """Return the whole numbers in the text of these elements, end to end."""
    return numbers(" ".join(element.text or "" for element in elements).encode(), np.int64)


def number_at(element: Element, path: str) -> float | None:
    """Return the first number at `path`, if there is one."""
    values = numbers(element.findtext(path, "").encode())
    return float(values[0]) if len(values) else None


def inputs_of(element: Element) -> dict[str | None, str | None]:
    """Return the source of each of an element's inputs, by semantic."""
    return {each.get("semantic"): each.get("source") for each in element.iterfind("input")}


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[at : at + 16 * MIB] for at in range(0, len(data), 16 * MIB))
