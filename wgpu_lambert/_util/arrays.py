"""Checks that turn what users pass into arrays that the library owns."""

import math
import operator
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .parallel import in_blocks

Array = NDArray[Any]
Floats = NDArray[np.float64]
Size = int | tuple[int, int]
Dimensions = tuple[int | str, ...]
"""An expected shape, in which a letter stands for any length."""

DEFAULT_SIZE = (512, 512)

_MOST_ROWS = 2**31 - 1  # indices and ids are int32
_LARGE = 1 << 18  # numbers, from which an array is worked through in blocks
_FOLD = 256  # points in a row, when many are reduced


def read_only(array: Array) -> Array:
    """Return `array`, no longer writable, so that an edit raises instead of being ignored."""
    array.setflags(write=False)
    return array


class HoldsArrays:
    """A base for classes whose arrays, also those in dicts, stay read-only through pickle and deepcopy."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for value in state.values():
            for each in value.values() if isinstance(value, dict) else (value,):
                if isinstance(each, np.ndarray):
                    read_only(each)


def located(message: str, bad: Any, values: Array | None = None) -> str:
    """Return an error's `message` with the first index at which the mask `bad` is set, and the value there.

    Call it only once a check has failed, so that good input pays nothing. A single value has no index.
    """
    bad = np.asarray(bad)
    first = [int(axis) for axis in np.unravel_index(bad.argmax(), bad.shape)]
    if values is not None:
        message += f", not {np.broadcast_to(values, bad.shape)[tuple(first)]}"
    if not first:
        return message
    others = f", the first of {count:,}" if (count := np.count_nonzero(bad)) > 1 else ""
    return f"{message} (at index {first[0] if len(first) == 1 else first}{others})"


def odd_ones(kinds: Sequence[Hashable]) -> list[bool]:
    """Return which of `kinds` are not the most common one. None is a kind that never counts as odd."""
    usual = Counter(kind for kind in kinds if kind is not None).most_common(1)
    return [kind is not None and kind != usual[0][0] for kind in kinds]


def as_array(value: Any) -> Array:
    """Return `np.asarray(value)`, also for a torch tensor of any kind, or lists that hold some."""
    if _is_tensor(value):
        return _without_tensors(value)
    try:
        return np.asarray(value)
    except TypeError, RuntimeError:  # which a tensor raises if it has gradients, or is on a GPU
        return np.asarray(_without_tensors(value))


def _is_tensor(value: Any) -> bool:
    """Tell a tensor by its methods, so that torch is never imported."""
    return hasattr(value, "detach") and hasattr(value, "is_floating_point")


def _without_tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_tensors(each) for each in value]
    if not _is_tensor(value):
        return value
    if value.is_floating_point() and value.element_size() < 4:  # numpy has no bfloat16 and no float8
        value = value.detach().float()
    return value.numpy(force=True)


def numeric(value: Any, name: str, *shapes: Dimensions) -> Array:
    """Return `value` as an array of real numbers, not copied, in one of `shapes` if any is given."""
    try:
        array = as_array(value)
    except ValueError as error:
        message = f"{name} must be an array of numbers with rows of equal length"
        raise ValueError(_with_odd_row(message, value)) from error
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else repr(value)
        raise TypeError(_with_odd_row(f"{name} must hold real numbers, not {found}", value))
    if array.size > _MOST_ROWS and max(array.shape) > _MOST_ROWS:
        raise ValueError(f"{name} may have at most {_MOST_ROWS:,} rows, not shape {array.shape}")
    if not shapes or array.shape in shapes:
        return array
    for shape in shapes:
        if len(shape) == array.ndim and all(map(_fits, shape, array.shape, strict=True)):
            return array
        if array.shape == (0,) and len(shape) > 1 and _fits(shape[0], 0):
            return array.reshape([length if isinstance(length, int) else 0 for length in shape])
    wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
    raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")


def _with_odd_row(message: str, rows: Any) -> str:
    """Return `message` with the index of the row that is ragged or not numeric, if there is such a row."""
    if not (isinstance(rows, list | tuple) or (getattr(rows, "dtype", None) == "O" and rows.ndim)):
        return message
    shapes = [_shape_of_numbers(row) for row in rows]
    bad = [shape is None or odd for shape, odd in zip(shapes, odd_ones(shapes), strict=True)]
    return located(message, bad) if any(bad) and not all(bad) else message


def _shape_of_numbers(row: Any) -> tuple[int, ...] | None:
    try:
        array = as_array(row.tolist() if getattr(row, "dtype", None) == "O" else row)
    except ValueError:
        return None
    return array.shape if array.dtype.kind in "biuf" else None


def _fits(wanted: int | str, length: int) -> bool:
    return wanted == length or isinstance(wanted, str)


def all_finite(array: Array) -> bool:
    """Return whether `array` holds no NaN and no infinity."""
    if array.size > _LARGE and array.flags.c_contiguous:
        flat = array.reshape(-1, math.gcd(array.size, 3))
        return all(in_blocks(lambda block: np.isfinite(flat[block]).all(), len(flat)))
    return np.count_nonzero(np.isfinite(array)) == array.size


def check_finite(array: Array, name: str) -> None:
    """Raise if `array` holds NaN or infinity."""
    if not all_finite(array):
        raise ValueError(located(f"{name} must be finite", ~np.isfinite(array), array))


def finite(value: Any, name: str, *shapes: Dimensions) -> Floats:
    """Return `value` as finite float64 in one of `shapes`. It is not copied if it is that already."""
    array = numeric(value, name, *shapes).astype(np.float64, copy=False)
    check_finite(array, name)
    return array


def number(value: Any, name: str, least: float = -math.inf, most: float = math.inf) -> float:
    """Return `value` as one finite float from `least` to `most`."""
    is_plain = type(value) is float or (type(value) is int and abs(value) <= _MOST_ROWS)
    result = float(value if is_plain and math.isfinite(value) else finite(value, name, ()))
    if not least <= result <= most:
        wanted = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be {wanted}, not {result:g}")
    return result


def positive(value: Any, name: str) -> float:
    """Return `value` as one finite float above 0."""
    result = number(value, name)
    if result <= 0:
        raise ValueError(f"{name} must be above 0, not {result:g}")
    return result


def whole_number(value: Any, name: str, least: int, most: float = math.inf) -> int:
    """Return `value` as an int from `least` to `most`."""
    try:
        result = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= result <= most:
        wanted = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be {wanted}, not {result}")
    return result


def flag(value: Any, name: str) -> bool:
    """Return `value` as a bool. Other types are refused: the string "false" would count as true."""
    if _is_tensor(value):
        value = as_array(value)[()]
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice[Choice](value: Any, name: str, choices: tuple[Choice, ...]) -> Choice:
    """Return the one of `choices` that `value` equals."""
    if not isinstance(value, str | int | np.integer) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[choices.index(value)]


def coordinates(value: Any, name: str, *shapes: Dimensions) -> Array:
    """Return a read-only copy of `value` as float32 if it is float32 or float16, or else as float64."""
    array = numeric(value, name, *shapes)
    narrow = array.dtype.kind == "f" and array.itemsize <= 4
    return read_only(copied(array, np.float32 if narrow else np.float64))


def copied(array: Array, dtype: type) -> Array:
    """Return a contiguous copy of `array` as `dtype`."""
    if array.size <= _LARGE:
        return np.array(array, dtype=dtype, order="C")
    copy: Array = np.empty(array.shape, dtype)
    source, target = array, copy
    if array.flags.c_contiguous:  # as rows of the last axis, a few long poses make many blocks too
        source, target = (each.reshape(-1, array.shape[-1]) for each in (array, copy))
    in_blocks(lambda block: np.copyto(target[block], source[block], casting="unsafe"), len(source))
    return copy


def indices(value: Any, name: str, columns: int, vertex_count: int) -> NDArray[np.int32]:
    """Return a read-only (F, columns) int32 copy of `value`, which indexes `vertex_count` vertices."""
    array = numeric(value, name, ("F", columns))
    if array.dtype.kind == "f" and not np.array_equal(array, np.floor(array)):
        raise ValueError(located(f"{name} must hold whole numbers", array != np.floor(array), array))
    copy = np.empty(array.shape, np.int32)

    def copy_if_in_range(block: slice) -> bool:
        rows = array[block]
        if is_in_range := rows.min().item() >= 0 and rows.max().item() < vertex_count:
            copy[block] = rows
        return is_in_range

    if array.size and not all(in_blocks(copy_if_in_range, len(array))):
        outside = (array < 0) | (array >= np.int64(vertex_count))
        found = f"{name} holds the index {array.flat[outside.argmax()]}"
        raise ValueError(
            located(f"{found}, out of range for {vertex_count} vertices counted from 0", outside)
        )
    return read_only(copy)


def image_size(size: Any) -> tuple[int, int]:
    """Return (width, height) in pixels, from such a pair or from one int for a square."""
    sides = size if isinstance(size, tuple | list) or np.ndim(size) == 1 else (size, size)
    expected = "size must be a whole number of pixels or (width, height)"
    if len(sides) != 2:
        raise ValueError(f"{expected}, not {size!r}")
    try:
        width, height = operator.index(sides[0]), operator.index(sides[1])
    except TypeError:
        raise TypeError(f"{expected}, not {size!r}") from None
    if width < 1 or height < 1 or size is True:
        raise ValueError(f"size must be at least 1 pixel each way, not {size!r}")
    return width, height


def extent(points: Array) -> Floats:
    """Return the (2, 3) least and greatest coordinates of (M, 3) points, M > 0. Any NaN gives NaN."""
    if len(points) > 2 * _FOLD:
        points = np.ascontiguousarray(points)
        points = points.take(outermost(points), axis=0)
    columns = np.array(points.T, dtype=np.float64, order="C")
    return np.array([columns.min(1), columns.max(1)])


def outermost(points: Array) -> Array:
    """Return the indices of the least along each axis of (M, 3) points, then the greatest. NaN is both."""

    def outermost_among(block: slice) -> Array:
        end = block.stop - (block.stop - block.start) % _FOLD
        candidates = np.arange(end, block.stop)
        if end > block.start:
            # numpy is slow to reduce an array with only three columns, so first put many points in each row.
            rows = points[block.start : end].reshape(-1, 3 * _FOLD)
            least, greatest = rows.min(axis=0).reshape(-1, 3), rows.max(axis=0).reshape(-1, 3)
            places = np.concatenate([least.argmin(axis=0), greatest.argmax(axis=0)])
            in_each_row = places[:, None] + np.arange(block.start, end, _FOLD)
            candidates = np.concatenate([in_each_row.ravel(), candidates])
        return _outermost_of(points, candidates)

    found = in_blocks(outermost_among, len(points))
    return found[0] if len(found) == 1 else _outermost_of(points, np.concatenate(found))


def _outermost_of(points: Array, indices: Array) -> Array:
    columns = points.take(indices, axis=0).T.copy()
    return indices.take(np.concatenate([columns.argmin(axis=1), columns.argmax(axis=1)]))


def unless_equal(new: Array, old: Array) -> Array:
    """Return `old` if it holds the same values as `new`, or else `new`, read-only.

    Keeping the old object lets later code tell by identity that nothing has changed.
    """
    if old.shape == new.shape and not np.count_nonzero(old != new):
        return old
    return read_only(new)


def same_objects(first: tuple[object, ...], second: tuple[object, ...]) -> bool:
    """Return whether two tuples hold the very same objects, which is how unchanged arrays are known."""
    return len(first) == len(second) and all(a is b for a, b in zip(first, second, strict=True))
