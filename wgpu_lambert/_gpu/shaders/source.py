"""The WGSL files: joining them into programs, and reading their declarations."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

Options = Mapping[str, bool | int | str]
"""New values for the declarations in options.wgsl."""

_INCLUDE = re.compile(r"^// include (\S+)$", re.MULTILINE)
_OPTIONAL_LINE = re.compile(r"^.*\S  // if ([A-Z_ or]+)$", re.MULTILINE)
_SCALARS = {"f": "<f4", "i": "<i4", "u": "<u4"}


@cache
def _text(name: str) -> str:
    return files("wgpu_lambert.wgsl").joinpath(name).read_text(encoding="utf-8")


@cache
def _included(name: str) -> tuple[str, ...]:
    """Return the files that `name` needs, each once and ending with itself."""
    needed = [each for child in _INCLUDE.findall(_text(name)) for each in _included(child)]
    return tuple(dict.fromkeys([*needed, name]))


def program_source(name: str, options: Options, formulas: str = "") -> str:
    """Return a file with its includes and options. `formulas` takes the place of formulas.wgsl."""
    declarations = _text("options.wgsl")
    for option, value in options.items():
        text = (
            value
            if isinstance(value, str)
            else f"{value}".lower()
            if isinstance(value, bool)
            else f"{value}u"
        )
        declarations, found = re.subn(rf"(?<= {option} = )[^;]+", text, declarations)
        assert found == 1, f"options.wgsl does not declare {option}"
    parts = (formulas if formulas and each == "formulas.wgsl" else _text(each) for each in _included(name))
    enabled = set(re.findall(r"const (\w+) = true;", declarations))

    def kept(line: re.Match[str]) -> str:
        return "" if enabled.isdisjoint(line[1].split(" or ")) else line[0]

    return "\n".join(
        [declarations, *(_OPTIONAL_LINE.sub(kept, part) if "  // if " in part else part for part in parts)]
    )


def constant(file: str, name: str) -> int:
    """Return the value of a whole-number `const`."""
    value, shift = re.findall(rf"const {name} = (\d+)u?(?: << (\d+)u)?;", _text(file))[0]
    return int(value) << int(shift or 0)


@cache
def struct(name: str, file: str = "types.wgsl") -> np.dtype[Any]:
    """Return the numpy dtype of a struct. A matrix is an array of its columns."""
    return _laid_out(name, file)[0]


def _laid_out(type_name: str, file: str) -> tuple[np.dtype[Any], int]:
    """Return the dtype and alignment of a WGSL type, by the specification's rules."""
    if type_name in ("f32", "i32", "u32"):
        return np.dtype(_SCALARS[type_name[0]]), 4
    if type_name == "mat4x4f":
        return np.dtype(("<f4", (4, 4))), 16
    if vector := re.fullmatch(r"vec([234])([fiu])", type_name):
        return np.dtype((_SCALARS[vector[2]], int(vector[1]))), 8 if vector[1] == "2" else 16
    body = re.sub(r"//.*", "", re.findall(rf"struct {type_name} \{{(.*?)\}}", _text(file), re.DOTALL)[0])
    names, formats, offsets, end, alignment = [], [], [], 0, 4
    for forced, member, member_type in re.findall(r"(?:@align\((\d+)\) )?(\w+): (\w+),", body):
        dtype, own = _laid_out(member_type, file)
        own = int(forced or own)
        names.append(member)
        formats.append(dtype)
        offsets.append(end + -end % own)
        end, alignment = offsets[-1] + dtype.itemsize, max(alignment, own)
    layout = {"names": names, "formats": formats, "offsets": offsets, "itemsize": end + -end % alignment}
    return np.dtype(layout), alignment  # type: ignore[call-overload]
