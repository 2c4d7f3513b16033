"""Parsing untrusted XML: entities are refused, nothing is fetched, and tags lose their namespaces."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...errors import LoadError

_ENCODING_ERROR_CODES = (
    expat.errors.codes[expat.errors.XML_ERROR_UNKNOWN_ENCODING],
    expat.errors.codes[expat.errors.XML_ERROR_INCORRECT_ENCODING],
)


class XmlReader:
    """Builds a tree. A subclass may take elements out of the stream by overriding `start` and `end`."""

    def __init__(self) -> None:
        self._builder = TreeBuilder()

    def parse(self, pieces: Iterable[bytes]) -> Element:
        """Return the root of a document, given as consecutive pieces of its bytes."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self._builder.data
        parser.EntityDeclHandler = _refuse_entity
        encodings: list[str | None] = []
        parser.XmlDeclHandler = lambda _version, encoding, _standalone: encodings.append(encoding)
        try:
            for piece in pieces:
                parser.Parse(piece, False)
            parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            if parser.ErrorCode in _ENCODING_ERROR_CODES:
                raise LoadError(
                    f"its XML cannot be read in its declared encoding {encodings[0]!r}; save it as UTF-8"
                ) from None
            if not isinstance(error, expat.ExpatError):
                raise
            raise LoadError(f"its XML is damaged or cut short: {error}") from None
        return self._builder.close()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._builder.start(tag.rpartition(":")[2], attributes)

    def end(self, tag: str) -> None:
        self._builder.end(tag.rpartition(":")[2])


def _refuse_entity(name: str, *_: object) -> None:
    raise LoadError(f"its XML declares the entity {name!r}, and entities are not allowed")
