"""The WGSL files: joining them into programs, and reading their declarations."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from .pruning import constants_in, pruned
from .tables import DECLARATION, Table, with_mirrors

Options = Mapping[str, bool | int | str]
"""New values for the declarations in the files whose names end in options.wgsl. A string is WGSL."""

TYPES = "common/types.wgsl"
_FORMULAS = "shading/formulas.wgsl"
_INCLUDE = re.compile(r"^// include (\S+)$", re.MULTILINE)
_CONDITION = re.compile(r"\S  // if ([A-Z_ or]+)$")
_DECLARED_NAME = re.compile(r" (\w+): ")
_SCALARS = {"f": "<f4", "i": "<i4", "u": "<u4"}


@cache
def _text(file: str) -> str:
    return files("wgpu_lambert.wgsl").joinpath(file).read_text(encoding="utf-8")


@cache
def option_files() -> tuple[str, ...]:
    """Return the files that declare options."""
    folders = [each for each in files("wgpu_lambert.wgsl").iterdir() if each.is_dir()]
    names = (f"{folder.name}/{file.name}" for folder in folders for file in folder.iterdir())
    return tuple(sorted(name for name in names if name.endswith("options.wgsl")))


@cache
def with_includes(file: str) -> tuple[str, ...]:
    """Return the files that `file` needs, each once and ending with itself."""
    needed = [each for child in _INCLUDE.findall(_text(file)) for each in with_includes(child)]
    return tuple(dict.fromkeys([*needed, file]))


def program_source(file: str, options: Options, formulas: str = "") -> str:
    """Return a file with its includes and options. `formulas` takes the place of shading/formulas.wgsl."""
    unused = dict(options)

    def declared(match: re.Match[str]) -> str:
        return f" {match[1]} = {_literal(unused.pop(match[1], match[2]))};"

    replaced = {each: re.sub(r" (\w+) = ([^;]+);", declared, _text(each)) for each in option_files()}
    assert not unused, f"No file of options declares {list(unused)}"
    enabled = frozenset(re.findall(r"const (\w+) = true;", "".join(replaced.values())))
    texts = {each: replaced.get(each) or _without_unused(each, enabled) for each in with_includes(file)}
    constants = constants_in("\n".join(texts.values()))
    texts = {each: pruned(text, constants) for each, text in texts.items()}
    if "MIRRORS" in enabled and (tables := tables_in(file)):
        texts = {each: with_mirrors(text, tables) for each, text in texts.items()}
    return "\n".join((each == _FORMULAS and formulas) or text for each, text in texts.items())


@cache
def tables_in(file: str) -> tuple[Table, ...]:
    """Return the tables of a file and its includes that a CPU reads from mirrors."""
    return tuple(
        Table(name, row_type, struct(row_type, each if f"struct {row_type} " in _text(each) else TYPES))
        for each in with_includes(file)
        for name, row_type in DECLARATION.findall(_text(each))
    )


def _literal(value: bool | int | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value}".lower() if isinstance(value, bool) else f"{value}u"


def _without_unused(file: str, enabled: frozenset[str]) -> str:
    """Return a file less the lines whose conditions fail."""
    if "  // if " not in _text(file):
        return _text(file)
    kept = (line for line, conditions in _lines(file) if all(enabled & options for options in conditions))
    return "\n".join(kept)


@cache
def _lines(file: str) -> list[tuple[str, list[set[str]]]]:
    """Return each line with its conditions: its own, and those of the declarations whose names it uses."""
    declared: dict[str, set[str]] = {}
    lines = []
    for line in _text(file).split("\n"):
        conditions = [declared[word] for word in re.findall(r"\w+", line) if word in declared]
        if own := _CONDITION.search(line):
            conditions.append(set(own[1].split(" or ")))
            declared |= dict.fromkeys(_DECLARED_NAME.findall(line), conditions[-1])
        lines.append((line, conditions))
    return lines


def constant(file: str, name: str) -> int:
    """Return the value of a whole-number `const`."""
    value, shift = re.findall(rf"const {name} = (\d+)u?(?: << (\d+)u)?;", _text(file))[0]
    return int(value) << int(shift or 0)


def float_constant(file: str, name: str) -> float:
    """Return the value of a floating-point `const`."""
    return float(re.findall(rf"const {name} = ([^;]+);", _text(file))[0])


@cache
def struct(name: str, file: str = TYPES) -> np.dtype[Any]:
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
