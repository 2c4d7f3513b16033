"""Writing outputs to files."""

import io
import os
import re
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
lazy from PIL import Image

from .._util.arrays import Array, positive
from .._util.atomic import replacing
from .._util.machine import usable_cores
from .compositing import on_white
from .false_color import false_colors, fits_span
from .table import Output, output_named
from .video.writing import VIDEO_SUFFIXES

_VIEW_NUMBER = re.compile(r"\{(:0?\d*d?)?\}")  # a format field for an integer, such as {} or {:03d}
_LONGEST_SIDE = {".jpg": 65500, ".jpeg": 65500, ".webp": 16383}
_MOST_IN_16_BITS = 65535
# ISA-L's levels 1 and 2 make files a fifth smaller, but do not always give the same bytes for the same
# pixels: the result can depend on the address of the thread's stack.
_DEFLATE_LEVEL = 0
_PNG_COLOR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels

Parts = Sequence[bytes | memoryview]
WriteFile = Callable[[str, int, Array], None]


def suffixes_for(output: str, dtype: str = "float32") -> tuple[str, ...]:
    """Return the suffixes of the formats in which an output can be written. `dtype` is an attribute's."""
    row = output_named(output, dtype)
    if row.encoding == "color":
        return (".png", ".jpg", ".jpeg", ".webp", ".npy")
    return (".png", ".npy", ".exr") if row.dtype == "float32" else (".png", ".npy")


def names_a_video(path: str | os.PathLike[str], views: int) -> bool:
    """Return whether `path` asks for so many views as one video. A single view's ".webp" is a picture."""
    target = Path(path)
    suffix = target.suffix.lower()
    is_picture = bool(_VIEW_NUMBER.search(target.name)) or (suffix == ".webp" and views == 1)
    return suffix in VIDEO_SUFFIXES and not is_picture


def save(
    path: str | os.PathLike[str],
    output: Output,
    values: Array,
    batched: bool,
    views: Sequence[int],
    depth_unit: float | None,
) -> None:
    """Write one output of a view or a batch, as `Frame.save` describes."""
    target = Path(path)
    suffix, allowed = target.suffix.lower(), suffixes_for(output.name, output.dtype)
    if suffix not in allowed:
        raise ValueError(
            f"path must end in one of {', '.join(allowed)} for {output.name}, not {target.name!r}"
        )
    if depth_unit is not None:
        depth_unit = positive(depth_unit, "depth_unit")
    if not _VIEW_NUMBER.search(target.name):
        if batched and suffix != ".npy" and len(values) != 1:
            numbered = f"{target.stem}_{{:03d}}{target.suffix}"
            raise ValueError(f"path must number the {len(values)} views of a batch, as {numbered!r} does")
        write(target, output.name, values[0] if batched and suffix != ".npy" else values, depth_unit)
        return
    values = values if batched else values[None]
    if suffix == ".png" and len(values) > 1:
        _check_fits_png(output, values, depth_unit)  # fail before the first file, not halfway

    def write_file(output: str, index: int, view: Array) -> None:
        name = _VIEW_NUMBER.sub(lambda field: field[0].format(views[index]), target.name)
        write(target.with_name(name), output, view, depth_unit)

    write_views([{output.name: values}], write_file)


def write_views(
    batches: Iterable[Mapping[str, Array]], write_file: WriteFile, threads: int | None = None
) -> None:
    """Call `write_file(output, index, array)` for each output of each view, with several views at a time.

    A batch maps the names of outputs to arrays with a leading N. `index` counts views across the batches.
    Threads are enough to use every core, since the encoders release the GIL.
    """
    from concurrent.futures import ThreadPoolExecutor

    def write_view(index: int, view: dict[str, Array]) -> None:
        for output, values in view.items():
            write_file(output, index, values)

    written = 0
    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        for batch in batches:
            views = [dict(zip(batch, arrays, strict=True)) for arrays in zip(*batch.values(), strict=True)]
            list(pool.map(write_view, range(written, written + len(views)), views))
            written += len(views)


def png(pixels: Array) -> bytes:
    """Return the PNG file of (H, W) or (H, W, 3|4) uint8 or uint16 pixels.

    Writing a dataset spends most of its time here, so Pillow is not used: one fixed row filter and ISA-L's
    deflate are several times as fast.
    """
    from isal import isal_zlib

    height, width, channels = np.atleast_3d(pixels).shape
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.empty((height, 1 + rows.shape[1]), dtype=np.uint8)
    filtered[:, 0], filtered[0, 1:] = 2, rows[0]  # filter 2 is each byte less the one above it
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, _PNG_COLOR_TYPES[channels], 0, 0, 0)
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, data in (
        (b"IHDR", header),
        (b"IDAT", isal_zlib.compress(filtered.data, _DEFLATE_LEVEL)),
        (b"IEND", b""),
    ):
        checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
        parts += struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)
    return b"".join(parts)


def write(path: Path, output: str, values: Array, depth_unit: float | None) -> None:
    """Write an output to exactly `path`, which ends in one of `suffixes_for(output)`."""
    parts = encode(path.suffix.lower(), output, values, depth_unit)
    with replacing(path) as file:
        file.writelines(parts)


def encode(suffix: str, output: str, values: Array, depth_unit: float | None) -> Parts:
    """Return the bytes of an output's file, in parts so that a large array is not copied."""
    if suffix == ".npy":
        return _npy(np.ascontiguousarray(values))
    if suffix == ".exr":
        return [_exr(output, values)]
    if suffix == ".png":
        row = output_named(output, values.dtype.name, values.shape[2:])
        return [png(_png_pixels(row, values, depth_unit))]
    return [_jpeg_or_webp(values, suffix)]


def _npy(values: Array) -> Parts:
    # Not np.save, which raises nothing if its last write fails, as on a full disk.
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(values))
    return [header.getvalue(), values.reshape(-1).view(np.uint8).data]


def _exr(output: str, values: Array) -> memoryview:
    import OpenEXR

    if values.dtype.kind != "f":
        raise ValueError(f"{output} holds integers, but .exr is for floats: save it as .npy")
    planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(values), 2, 0), np.float32)
    # Readers take Y for grey and RGBA for colour. They sort other channels by name, hence the leading zeros.
    count = len(planes)
    names = "Y" if count == 1 else "RGBA"[:count] if count <= 4 else [f"{each:04d}" for each in range(count)]
    # Of the lossless methods that every reader knows, ZIP makes the smallest depth and normals.
    header = {"compression": OpenEXR.ZIP_COMPRESSION}
    encoded = io.BytesIO()
    OpenEXR.File(header, dict(zip(names, planes, strict=True))).write(encoded)
    return encoded.getbuffer()


def _jpeg_or_webp(color: Array, suffix: str) -> bytes:
    if max(color.shape) > _LONGEST_SIDE[suffix]:
        raise ValueError(f"path ends in {suffix}, which holds at most {_LONGEST_SIDE[suffix]} pixels a side")
    encoded = io.BytesIO()
    if suffix == ".webp":
        Image.fromarray(color).save(encoded, "WEBP", lossless=True, quality=0, method=0, exact=True)
    else:
        Image.fromarray(on_white(color)).save(encoded, "JPEG", quality=95, subsampling=0)
    return encoded.getvalue()


def _png_pixels(output: Output, values: Array, depth_unit: float | None) -> Array:
    """Return the uint8 or uint16 pixels that stand for an output in a PNG."""
    _check_fits_png(output, values, depth_unit)
    if output.encoding == "distance":
        assert depth_unit is not None
        return np.rint(np.divide(values, depth_unit, dtype=np.float64)).astype(np.uint16)
    if output.encoding == "id":
        return (values + 1).astype(np.uint16)
    return false_colors(output, values)


def _check_fits_png(output: Output, values: Array, depth_unit: float | None) -> None:
    """Raise if a PNG could not give the values back, to the nearest of its steps."""
    if output.encoding == "distance":
        _check_distances_fit(output.name, values, depth_unit)
    elif output.encoding == "id":
        _check_ids_fit(output, values)
    elif output.encoding == "quantity":
        raise ValueError(
            f"{output.name} holds floats of any size, which a PNG cannot: save it as .npy. "
            f"For a picture to look at, save frame.image({output.name!r})"
        )
    elif output.encoding == "vector" and not fits_span(values, output.span):
        raise ValueError(
            f"{output.name} runs from {values.min():g} to {values.max():g}, but a PNG holds only "
            f"{output.span[0]:g} to {output.span[1]:g}: save it as .npy"
        )


def _check_ids_fit(output: Output, values: Array) -> None:
    name = output.name
    if output.channels > 1:
        raise ValueError(f"{name} has {output.channels} channels, but a PNG of ids has one: save it as .npy")
    if (most := values.max().item()) >= _MOST_IN_16_BITS:
        raise ValueError(f"{name} reaches {most}, more than a 16-bit PNG holds: save it as .npy")
    if (least := values.min().item()) < -1:
        raise ValueError(f"{name} goes down to {least}, but a PNG holds no id below -1: save it as .npy")


def _check_distances_fit(name: str, values: Array, depth_unit: float | None) -> None:
    if depth_unit is None:
        raise ValueError(
            f"{name} as a 16-bit PNG needs depth_unit, the scene units in one step (0.001 for millimetres in "
            "a scene in metres). Or save it as .npy"
        )
    least, most = values.min().item(), values.max().item()
    if least < 0:
        raise ValueError(
            f"{name} goes down to {least:g}, behind the eye, but a PNG holds nothing negative: "
            "save it as .npy"
        )
    if round(most / depth_unit) > _MOST_IN_16_BITS:
        raise ValueError(
            f"{name} reaches {most:g}, but a 16-bit PNG with depth_unit={depth_unit:g} ends at "
            f"{_MOST_IN_16_BITS * depth_unit:g}: give a larger depth_unit or save it as .npy"
        )
    if ((values > 0) & (values <= np.float64(depth_unit / 2))).any():
        raise ValueError(
            f"{name} comes as near as {values[values > 0].min():g}, which depth_unit={depth_unit:g} rounds "
            "to 0, the mark for no surface: give a smaller depth_unit or save it as .npy"
        )
