"""Memory that numpy does not own, on which a frame's arrays may lie."""

from .arrays import Array


class LentMemory:
    """Bytes with numpy's array interface. Every array on them, and every slice, keeps this object alive.

    The same bytes may be lent again afterwards. They stay at their `address` for as long as `owner` lives.
    """

    def __init__(self, address: int, size: int, owner: object) -> None:
        self.address, self.size, self.owner = address, size, owner
        self.__array_interface__ = {"shape": (size,), "typestr": "u1", "data": (address, False), "version": 3}


def lent_memory_of(array: Array) -> LentMemory | None:
    """Return the lent memory that an array lies on, if it does."""
    base: object = array
    while base is not None and not isinstance(base, LentMemory):
        base = getattr(base, "base", None)
    return base
