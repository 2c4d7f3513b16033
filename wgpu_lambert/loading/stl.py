"""STL, binary and text. Corners that coincide are joined, so curves are smooth and creases sharp."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util import grouping
from .._util.text import UTF_16_MARKS, decode_text
from ..errors import LoadError
from ..parts.indexing import Indices, unique_rows
from ..parts.tree import ModelPart
from ..scene.scene import Scene
from .assembly.face_set import FaceSet, Numbering, machined_mesh
from .assembly.scene_builder import Z_UP, build_scene
from .files.source import Source
from .files.text import KeywordLines, Rows, blocks, plain_lines

_HEADER_BYTES = 84
# After the last 'endsolid', any of these is the start of another solid that was cut short.
_MORE_SOLIDS = re.compile(rb"(?im)^\s*(solid|facet|(s|so|sol|soli)\s*\Z)")
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("color", "<u2")])


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each solid."""
    count = int.from_bytes(data[80:_HEADER_BYTES], "little")
    size = _HEADER_BYTES + count * _FACET.itemsize
    # Many binary files begin with "solid" too, but they hold zero bytes or a count that fits their size.
    is_text = b"\0" not in data[:512].rstrip(b"\0") or data.startswith(UTF_16_MARKS)
    if (is_text and len(data) < size) or len(data) < _HEADER_BYTES:
        names, face_set = _read_text(plain_lines(data))
    elif len(data) < size:
        raise LoadError(
            f"its header claims {count:,} triangles in {size:,} bytes, but it has {len(data):,}: "
            "the file is cut short or is not STL"
        )
    else:
        if len(data) >= size + _FACET.itemsize and data[size:].strip(b"\0 \r\n"):
            source.warn(f"{len(data) - size:,} bytes after the {count:,} triangles it declares are left out")
        facets = np.frombuffer(data, _FACET, count, _HEADER_BYTES)
        names, face_set = [""], _welded(facets["corners"])
        face_set.face_colors = _facet_colors(facets["color"], data[:80])
    return build_scene(
        [ModelPart(names[solid], geometry=mesh) for solid, mesh in face_set.meshes(source)], source, Z_UP
    )


def _welded(corners: NDArray[Any], counts: Indices | None = None) -> FaceSet:
    """Return the faces of (..., 3) corners, with one position for those that are equal.

    STL has no list of vertices, so a position's number is that of the first corner there.
    """
    # Neighbouring facets share most corners. Joining those first, in blocks that fit the processor's cache,
    # leaves few for the slower pass over the whole file.
    points, size = [np.zeros((0, 3), corners.dtype)], 0
    indices: list[Indices] = [np.zeros(0, np.int32)]
    first_corners, corner_count = indices.copy(), 0
    for block in grouping.blocks(len(corners)):
        # Adding zero makes -0.0 into 0.0, so that equal numbers have equal bits.
        rows = (corners[block] + corners.dtype.type(0)).reshape(-1, 3)
        kept, places = unique_rows(rows)
        points.append(rows.take(kept, axis=0))
        indices.append(places + size)
        first_corners.append(kept + corner_count)
        size, corner_count = size + len(kept), corner_count + len(rows)
    rows = np.concatenate(points)
    kept, places = unique_rows(rows)
    return FaceSet(
        rows.take(kept, axis=0),
        places.take(np.concatenate(indices)),
        counts,
        make_mesh=machined_mesh,
        numbering=Numbering(np.concatenate(first_corners).take(kept)),
    )


def _facet_colors(words: NDArray[np.uint16], header: bytes) -> NDArray[np.uint8] | None:
    """Decode 5-bit colours: those of Materialise if the header has "COLOR=", else those of VisCAM."""
    default = re.search(rb"COLOR=(...)", header, re.DOTALL)
    flagged = words >= 0x8000
    own = flagged if default is None else ~flagged & words.any()
    if default is None and not own.any():
        return None
    levels = words[:, None] >> np.array([10, 5, 0] if default is None else [0, 5, 10], np.uint16) & 31
    others = np.frombuffer(default[1] if default else b"\xff\xff\xff", np.uint8)
    return np.where(own[:, None], (levels * 255 + 15) // 31, others).astype(np.uint8)


def _read_text(text: bytes) -> tuple[list[str], FaceSet]:
    if not re.match(rb"(?i)\s*solid", text):
        raise LoadError("it is not STL: neither binary nor text that begins with 'solid'")
    _, *tails = re.split(rb"(?i)end\s?solid.*", text[-4096:])
    if not tails or _MORE_SOLIDS.search(tails[-1]):
        raise LoadError("the file is cut short: it does not end with 'endsolid'")
    names, vertices, loop_ends, solid_starts = [""], [], [], []
    line, size = 1, 0
    for block in blocks(text):
        lines = KeywordLines(block.lower(), line)
        found, solids = lines.find(b"vertex"), lines.find(b"solid")
        vertices.append(lines.rows(found, b"vertex", 3))
        loop_ends.append(size + np.searchsorted(found, lines.find(b"endloop")))
        solid_starts.append(size + np.searchsorted(found, solids))
        names += [decode_text(block[lines.span(solid)][5:].strip()) for solid in solids]
        line, size = line + len(lines), size + len(found)
    ends = np.concatenate(loop_ends)
    counts = np.diff(ends, prepend=0)
    if counts.sum() != size:
        raise LoadError("its last facet has no 'endloop'")
    face_set = _welded(Rows.join(vertices).columns(0, 3), counts)
    face_set.groups = np.searchsorted(np.concatenate(solid_starts), ends - counts, side="right")
    return names, face_set
