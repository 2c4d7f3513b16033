"""Lights. Each is an immutable value that sits and turns with its node: assign `node.light` to change it."""

from dataclasses import dataclass
from typing import Any

from .._util.arrays import flag, number, positive
from .._util.transform import unit_vector
from ..color import Color, rgb

_WHITE = (1.0, 1.0, 1.0)


class _CheckedLight:
    """Checks the fields that lights share, whichever of them a light has."""

    def __post_init__(self) -> None:
        fields = vars(self)  # a frozen dataclass refuses plain assignment
        fields["color"] = rgb(fields["color"])
        fields["intensity"] = number(fields["intensity"], "intensity", 0)
        fields["shadows"] = flag(fields["shadows"], "shadows")
        if "direction" in fields:
            fields["direction"] = unit_vector(fields["direction"], "direction")
        if fields.get("range") is not None:
            fields["range"] = positive(fields["range"], "range")


@dataclass(frozen=True)
class DirectionalLight(_CheckedLight):
    """Parallel light, as from the sun, of sRGB `color` times `intensity`.

    `direction` (3,) is the way that the light travels, in its node's space. It is kept as a unit vector.
    """

    direction: Any
    color: Color = _WHITE
    intensity: float = 1.0
    shadows: bool = False


@dataclass(frozen=True)
class PointLight(_CheckedLight):
    """Light of sRGB `color` times `intensity`, in all directions from its node's position.

    With a `range`, in world units, it fades to nothing there as Unity's does. Without one it falls off by the
    inverse square, and `intensity` is its brightness at distance 1.
    """

    color: Color = _WHITE
    intensity: float = 1.0
    range: float | None = None
    shadows: bool = False


@dataclass(frozen=True)
class SpotLight(_CheckedLight):
    """A `PointLight` held to a cone about `direction` (3,), in its node's space.

    `angle` is the full width of the cone in degrees, below 180. The light fades toward its edge.
    """

    direction: Any
    angle: float = 30.0
    color: Color = _WHITE
    intensity: float = 1.0
    range: float | None = None
    shadows: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        angle = number(self.angle, "angle")
        if not 0 < angle < 180:
            raise ValueError(f"angle must be the cone's full width, between 0 and 180 degrees, not {angle:g}")
        vars(self).update(angle=angle)


Light = DirectionalLight | PointLight | SpotLight

KEY_LIGHT = DirectionalLight(direction=(0.24, -0.52, -0.82), intensity=0.64)
"""What lights a scene that has no light: from over the left shoulder, in OpenGL camera axes."""

LUMINANCE = 0.2126, 0.7152, 0.0722
"""The shares of linear red, green and blue in the brightness of light."""
