"""Reading compiled code for what it does, whichever lines it was written on."""

import dis
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType
from typing import Any, NamedTuple

# These come and go with the layout of the lines, or with where a module was imported.
_PADDING = ("NOP", "NOT_TAKEN", "EXTENDED_ARG", "PUSH_NULL")
_CLASS_LABELS = ("__firstlineno__", "__doc__", "__qualname__")
_LOCAL_ACCESS = re.compile("(?:LOAD|STORE)_FAST(?!_AND_CLEAR)")
_OUTER_LOADS = (
    "LOAD_GLOBAL",
    "LOAD_NAME",
    "LOAD_DEREF",
    "LOAD_FROM_DICT_OR_GLOBALS",
    "LOAD_FROM_DICT_OR_DEREF",
)


class ImportStatement(NamedTuple):
    """The arguments of `__import__` that an import statement stands for."""

    level: int
    members: tuple[str, ...] | None
    name: str


def steps_of(code: CodeType) -> list[tuple[str, Any]]:
    """Return each operation with its argument, and then the handlers. A place is an index into these."""
    listing = dis.Bytecode(code)
    kept: list[dis.Instruction] = []
    for each in listing:
        if each.opname == "STORE_NAME" and each.argval in _CLASS_LABELS:
            kept.pop()
        elif each.opname not in _PADDING:
            kept.append(each)
    found: list[tuple[dis.Instruction, str, Any]] = []
    for each in kept:
        # Two accesses to local variables become one instruction only if they are on one line.
        names = _LOCAL_ACCESS.findall(each.opname) or [each.opname]
        arguments = each.argval if len(names) > 1 else [each.argval]
        found += [(each, name, argument) for name, argument in zip(names, arguments, strict=True)]
    offsets = [each.offset for each, _, _ in found]
    steps: list[tuple[str, Any]] = [
        (name, argument if each.jump_target is None else bisect_left(offsets, each.jump_target))
        for each, name, argument in found
    ]
    for entry in listing.exception_entries:  # type: ignore[attr-defined]
        start, end, target = (bisect_left(offsets, place) for place in (entry.start, entry.end, entry.target))
        if start < end:
            steps.append(("handler", (start, end, target)))
    return steps


def outer_names(code: CodeType) -> Iterator[tuple[str, ...]]:
    """Yield each name that may be read from outside, followed by the attributes that are taken from it."""
    for steps in map(steps_of, _with_nested(code)):
        for index, (operation, name) in enumerate(steps):
            if operation in _OUTER_LOADS:
                attributes = takewhile(lambda step: step[0] == "LOAD_ATTR", steps[index + 1 :])
                yield name, *(attribute for _, attribute in attributes)


def imports_in(code: CodeType) -> Iterator[ImportStatement]:
    """Yield the import statements."""
    for steps in map(steps_of, _with_nested(code)):
        for index, (operation, _) in enumerate(steps):
            if operation == "IMPORT_NAME":
                yield ImportStatement(*(argument for _, argument in steps[index - 2 : index + 1]))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
