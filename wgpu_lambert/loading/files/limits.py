"""How much a file may ask for. docs/files.md states these figures, and two more that are in parts/."""

from ...errors import LoadError

MIB = 1 << 20
MAX_FILE_BYTES = 4096 * MIB
MAX_IMAGE_PIXELS = 16384 * 16384
FREE_GEOMETRY_BYTES = 256 * MIB
FREE_IMAGE_BYTES = 1024 * MIB
EXPANSION = 100


class Budget:
    """The bytes that a load may unpack: a free amount, and `EXPANSION` more for each byte read.

    This stops a small file from claiming all memory, and still lets a large one load.
    """

    def __init__(self, free: int) -> None:
        self.left = free

    def earn(self, bytes_read: int) -> None:
        self.left += EXPANSION * bytes_read

    def spend(self, size: int, what: str) -> None:
        """Account for `size` bytes before they are allocated."""
        if size < 0:
            raise LoadError(f"{what} has a negative size")
        if size > self.left:
            raise LoadError(
                f"{what} unpacks to {size / MIB:,.0f} MiB, past the limit for a file of this size "
                f"({self.left / MIB:,.0f} MiB are left)"
            )
        self.left -= size
