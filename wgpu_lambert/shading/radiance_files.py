"""Pictures of linear light: Radiance's .hdr and OpenEXR's .exr."""

import math
import os
import re
from typing import Any, BinaryIO

import numpy as np

from .._util.arrays import Array, all_finite
from ..errors import LoadError

RADIANCE_SUFFIXES = (".hdr", ".exr")

# A few bytes can claim any size, so it is checked before anything is decoded.
_LONGEST_SIDE, _MOST_PIXELS, _MOST_EXR_VALUES = 1 << 16, 1 << 28, 1 << 30
_EXR_SIGNATURE = b"v/1\x01"
_LARGEST_HALF = 65504.0
_MAIN_LAYERS = ("", "combined", "beauty", "rgba", "rgb")  # what renderers call the finished picture
_LONGEST_HDR_HEADER = 1 << 16
_CUT_SHORT = "the file is cut short"
_BYTES = [bytes([value]) for value in range(256)]


def read_radiance(path: str | os.PathLike[str]) -> Array:
    """Return a file's picture as finite (H, W, 3) float32, or raise `LoadError`."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would wait for ever.
            raise LoadError("it is not a file")
        with open(path, "rb") as file, np.errstate(all="ignore"):
            signature = file.read(4)
            if signature == _EXR_SIGNATURE:
                return _made_finite(_read_exr(file))
            if signature.startswith(b"#?"):
                return _made_finite(_read_hdr(file))
        raise LoadError("it is neither a Radiance .hdr nor an OpenEXR picture")
    except LoadError as error:
        raise LoadError(error.reason, os.fspath(path)) from None
    except OSError as error:
        raise LoadError(error.strerror or error, os.fspath(path)) from error
    except UnicodeDecodeError:
        raise LoadError("its header is corrupt: a name is not text", os.fspath(path)) from None
    except MemoryError:
        raise LoadError("there is not enough memory to read it", os.fspath(path)) from None


def _made_finite(picture: Array) -> Array:
    if not all_finite(picture):
        # A sun overflows half floats. The largest float32 in its place would drown all other light.
        brightest = picture.max(initial=_LARGEST_HALF, where=np.isfinite(picture))
        np.nan_to_num(picture, copy=False, nan=0, posinf=brightest, neginf=0)
    return picture


def _check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > _LONGEST_SIDE or width * height > _MOST_PIXELS:
        raise LoadError(
            f"it claims {width} x {height} pixels: a picture has from 1 to {_MOST_PIXELS:,}, "
            f"and at most {_LONGEST_SIDE:,} a side"
        )


def _read_exr(file: BinaryIO) -> Array:
    import OpenEXR

    headers = [part.header for part in _exr_parts(file, header_only=True)]
    # The library decodes every channel of every part, wanted or not.
    values = sum(len(each["channels"]) * math.prod(_window_size(each["dataWindow"])) for each in headers)
    if values > _MOST_EXR_VALUES:
        raise LoadError(f"its channels claim {values:,} values, and the limit is {_MOST_EXR_VALUES:,}")
    if any(each.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile) for each in headers):
        raise LoadError("it is a deep picture: flatten it")
    index, names = _color_channels([[channel.name for channel in each["channels"]] for each in headers])
    header = headers[index]
    if header.get("envmap") == OpenEXR.ENVMAP_CUBE:
        raise LoadError("it is a cube map: convert it to an equirectangular panorama")
    width, height = _window_size(header["displayWindow"])

    parts = _exr_parts(file, header_only=False)
    if len(parts) != len(headers):  # The library drops a part that it cannot decode, and raises nothing.
        raise LoadError("its pixels are cut short or corrupt")
    # The display window is the picture. The data may cover less of it, or reach past it.
    (data_low, data_high), (low, high) = np.array([header["dataWindow"], header["displayWindow"]], np.int64)
    first = np.maximum(data_low, low)
    columns, rows = np.maximum(np.minimum(data_high, high) - first + 1, 0)
    source, target = (np.s_[y : y + rows, x : x + columns] for x, y in (first - data_low, first - low))
    picture = np.zeros((height, width, 3), np.float32)
    for place, name in enumerate(names):
        channel = parts[index].channels[name]
        if (channel.xSampling, channel.ySampling) != (1, 1):
            raise LoadError(f"its channel {name!r} is subsampled: save it as plain RGB")
        picture[target][..., place] = channel.pixels[source]
    return picture


def _exr_parts(file: BinaryIO, header_only: bool) -> list[Any]:
    import OpenEXR

    file.seek(0)
    try:
        return list(OpenEXR.File(file, separate_channels=True, header_only=header_only).parts)
    except (RuntimeError, ValueError) as error:
        raise LoadError("its OpenEXR header is cut short or corrupt") from error


def _window_size(window: Any) -> tuple[int, int]:
    (left, top), (right, bottom) = (map(int, corner) for corner in window)
    _check_size(*(size := (right - left + 1, bottom - top + 1)))
    return size


def _color_channels(parts: list[list[str]]) -> tuple[int, list[str]]:
    """Given each part's channels, return the part that holds the picture, and its red, green and blue."""
    layers: dict[tuple[int, str], dict[str, str]] = {}
    for index, names in enumerate(parts):
        for name in names:
            layer, _, letter = name.rpartition(".")
            layers.setdefault((index, layer), {})[letter.upper()] = name
    main_first = sorted(layers, key=lambda key: (key[1].rpartition(".")[2].lower() not in _MAIN_LAYERS, key))
    for key in main_first:
        channels = layers[key]
        if channels.keys() >= set("RGB"):
            return key[0], [channels[letter] for letter in "RGB"]
        if "RY" in channels:
            raise LoadError("it holds luminance and chroma: save it as plain RGB")
        if "Y" in channels and "X" not in channels:  # With an X, it is a vector such as a normal.
            return key[0], [channels["Y"]] * 3
    found = [name for names in parts for name in names]
    raise LoadError(f"it has no channels R, G and B, nor Y, among {found[:8]}")


def _read_hdr(file: BinaryIO) -> Array:
    file.seek(0)
    start = file.read(_LONGEST_HDR_HEADER)
    match = re.match(rb"(?s)(.*?)\n\r?\n([-+])([XY]) +(\d{1,20}) +([-+])([XY]) +(\d{1,20}) *\r?\n", start)
    if match is None or match[3] == match[6]:
        raise LoadError("its header does not end in a size, such as -Y 512 +X 1024")
    header, row_sign, row_axis, rows, pixel_sign, _, length = match.groups()
    rows, length, are_columns = int(rows), int(length), row_axis == b"X"
    _check_size(*((rows, length) if are_columns else (length, rows)))
    scales = np.ldexp(1 / _exposure(header.decode("latin-1")), np.arange(256) - 136).astype(np.float32)
    scales[0] = 0
    file.seek(match.end())
    rgbe = _hdr_rows(file.read(), rows, length)
    rgbe = rgbe[:: 1 if row_sign == b"+" else -1, :: 1 if pixel_sign == b"+" else -1]
    rgbe = (rgbe.swapaxes(0, 1) if are_columns else rgbe)[::-1]  # The format's Y runs upward.
    picture, scale = np.empty((*rgbe.shape[:2], 3), np.float32), scales[rgbe[..., 3]]
    for channel in range(3):
        np.multiply(rgbe[..., channel], scale, out=picture[..., channel])
    return picture


def _exposure(header: str) -> float:
    """Check a header's format, and return the factor by which its pixels have been multiplied."""
    exposure = 1.0
    for line in header.split("\n"):
        name, _, value = line.partition("=")
        if name == "FORMAT" and value.strip() != "32-bit_rle_rgbe":
            raise LoadError(f"its format is {value.strip()[:40]!r}, not '32-bit_rle_rgbe'")
        if name == "EXPOSURE":
            try:
                exposure *= float(value)
            except ValueError:
                exposure = math.nan
            if not 1e-30 < exposure < 1e30:
                raise LoadError(f"its EXPOSURE is {value.strip()[:40]!r}, not a usable positive number")
    return exposure


def _hdr_rows(data: bytes, count: int, length: int) -> Array:
    """Return (count, length, 4) uint8 red, green, blue and exponent. Each row has its own encoding."""
    planes, at = np.empty((count, 4, length), np.uint8), 0
    for row in planes:
        start = data[at : at + 4]
        if len(start) == 4 and 8 <= length < 1 << 15 and start[:2] == b"\2\2" and start[2] < 128:
            if int.from_bytes(start[2:]) != length:
                raise LoadError("it is corrupt: a row's length is not the picture's")
            at = _read_channel_runs(data, at + 4, row)
        else:
            at = _read_pixel_runs(data, at, row)
    return planes.swapaxes(1, 2)


def _read_channel_runs(data: bytes, at: int, row: Array) -> int:
    """Fill a (4, length) row that is stored a channel at a time, and return where the next one starts."""
    values, left = bytearray(), row.size
    try:
        while left > 0:
            count = data[at]
            if count > 128:
                count -= 128
                values += _BYTES[data[at + 1]] * count
                at += 2
            elif count:
                values += data[at + 1 : (at := at + 1 + count)]
            else:
                break
            left -= count
    except IndexError:
        raise LoadError(_CUT_SHORT) from None
    if at > len(data):
        raise LoadError(_CUT_SHORT)
    if left:
        raise LoadError("it is corrupt: a row's runs do not add up to its length")
    row[:] = np.frombuffer(values, np.uint8).reshape(row.shape)
    return at


def _read_pixel_runs(data: bytes, at: int, row: Array) -> int:
    """Fill a (4, length) row that is stored a pixel at a time, and return where the next one starts.

    The pixel (1, 1, 1, n) repeats the one before it n times. Another straight after it counts in 256s.
    """
    length = row.shape[1]
    pixels = np.frombuffer(data, np.uint8, 4 * min(length, (len(data) - at) // 4), at).reshape(-1, 4)
    repeats = pixels.view("<u4")[:, 0] & 0xFFFFFF == 0x010101
    if len(pixels) == length and not repeats.any():
        row[:] = pixels.T
        return at + 4 * length
    places = np.arange(len(pixels))
    sources = np.maximum.accumulate(np.where(repeats, -1, places))
    shifts = 8 * np.clip(places - sources - 1, 0, 3)
    counts = np.where(repeats, pixels[:, 3].astype(np.int64) << shifts, 1)
    ends = np.cumsum(counts)
    used = int(np.searchsorted(ends, length)) + 1
    if used > len(pixels):
        raise LoadError(_CUT_SHORT)
    if repeats[0] or ends[used - 1] != length:
        raise LoadError("it is corrupt: a row's runs do not add up to its length")
    row[:] = pixels[np.repeat(sources[:used], counts[:used])].T
    return at + 4 * used
