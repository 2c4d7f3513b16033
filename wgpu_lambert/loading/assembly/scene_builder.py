"""The last step of every reader: its tree of parts becomes a scene."""

from collections.abc import Callable, Sequence

from ...errors import LoadError
from ...parts.tree import ModelPart
from ...scene.animation.cast import Cast
from ...scene.node import Node, add_parts
from ...scene.scene import Scene
from ..files.source import Source
from .review import Drawn, review

Z_UP = (0.0, 0.0, 1.0)


def build_scene(
    roots: Sequence[ModelPart],
    source: Source,
    up: tuple[float, float, float] | None = None,
    exact_alpha: bool = False,
    cast_of: Callable[[Sequence[tuple[ModelPart, Node]]], Cast | None] | None = None,
) -> Scene:
    """Return the scene of these parts and their descendants, reviewed for faults that spoil every picture.

    `exact_alpha` says that the format defines alpha, so that a wholly transparent model is left as it is.
    `cast_of` is given each part with its node, and says what the file's animations drive.
    """
    scene = Scene()
    if up is not None:
        scene.up = up
    added = add_parts(scene, roots)
    drawn = [
        Drawn(node, part.geometry, part.material, part.instances)
        for part, node in added
        if part.geometry is not None
    ]
    attachments = [(attach, node) for part, node in added for attach in part.attachments]
    if not (drawn or attachments):
        raise LoadError("it holds nothing to draw")
    review(drawn, source, exact_alpha)
    for attach, node in attachments:
        attach(scene, node)
    if cast_of is not None and (cast := cast_of(added)) is not None:
        scene._table.casts = (cast,)
    return scene
