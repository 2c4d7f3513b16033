"""Rows like those of the table of outputs, for the attributes that a scene's meshes have."""

from collections.abc import Iterable
from difflib import get_close_matches

from ..geometry.attributes import AttributeType
from ..snapshot.snapshot import Snapshot
from .table import OUTPUTS, Output, attribute_output

_MOST_LISTED = 20  # names of attributes in a message


def attribute_outputs(names: Iterable[str], snapshot: Snapshot) -> tuple[Output, ...]:
    """Return a row for each of `names` that is not in `OUTPUTS`, in order. Hidden nodes' meshes count too."""
    return tuple(attribute_output(name, *_only_type(name, snapshot)) for name in names if name not in OUTPUTS)


def _only_type(name: str, snapshot: Snapshot) -> AttributeType:
    types = snapshot.attribute_types.get(name)
    if types is None:
        raise ValueError(_not_found(name, list(snapshot.attribute_types)))
    if len(types) > 1:
        raise ValueError(
            f"the attribute {name!r} must have one type and width throughout the scene, but its meshes have "
            + " and ".join(sorted(map(str, types)))
        )
    return next(iter(types))


def _not_found(name: str, attributes: list[str]) -> str:
    by_lower_case = {each.lower(): each for each in (*OUTPUTS, *attributes)}
    near = get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f" Did you mean {by_lower_case[near[0]]!r}?" if near else ""
    listed = ", ".join(map(repr, attributes[:_MOST_LISTED]))
    more = f" and {len(attributes) - _MOST_LISTED} more" if len(attributes) > _MOST_LISTED else ""
    return (
        f"outputs names {name!r}, which is neither built in nor an attribute of a mesh in the scene.{guess} "
        f"The built-in outputs are {', '.join(map(repr, OUTPUTS))}. "
        + (f"The scene's attributes are {listed}{more}" if attributes else "The scene has no attributes")
    )
