"""LZF, the compression of PCD files. Its libraries are not built for every Python, and it is small."""

from ...errors import LoadError


def decompressed(data: bytes, size: int) -> bytearray:
    """Return the `size` bytes that `data` unpacks to. No data unpacks to more than 88 times its length."""
    out, at, end = bytearray(), 0, len(data)
    try:
        while at < end:
            control = data[at]
            if control < 32:  # so many bytes, and one more, follow as they are
                start = at + 1
                at = start + control + 1
                out += data[start:at]
                continue
            length = (control >> 5) + 2
            if length == 9:
                at += 1
                length += data[at]
            back = ((control & 31) << 8) + data[at + 1] + 1
            at += 2
            if back > len(out):
                raise IndexError
            if back > length:
                out += out[-back : length - back]
            else:  # the copy runs into its own output, and so repeats
                out += (out[-back:] * (length // back + 1))[:length]
    except IndexError:
        raise LoadError("its compressed data is corrupt") from None
    if len(out) != size:
        raise LoadError(f"its compressed data is corrupt: it unpacks to {len(out):,} bytes, not {size:,}")
    return out
