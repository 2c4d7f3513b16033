"""The one way in which the bytes of a user's file become text.

JSON and XML do not come through here. They define their own encodings, so their parsers are given the bytes.
"""

import codecs

from ..errors import LoadError

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_text(data: bytes) -> str:
    """Return UTF-8 `data` as text, without its byte-order mark.

    A byte that is not UTF-8 is kept as an escape, as Python keeps it in a file name. So names in an older
    encoding stay distinct, and still match the materials and files that they refer to.
    """
    refuse_utf_16(data)
    return data.decode("utf-8-sig", "surrogateescape")


def refuse_utf_16(data: bytes) -> None:
    """Raise a `LoadError` that names the cause, where reading `data` as UTF-8 would give nonsense."""
    if data.startswith(UTF_16_MARKS):
        raise LoadError("the text is UTF-16; save it as UTF-8")


def printable(text: str) -> str:
    """Return `text` with "?" for each escaped byte, which could not be printed or saved as UTF-8."""
    return text.encode(errors="replace").decode()
