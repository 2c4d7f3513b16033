"""Everything that decides what a dataset's files hold."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

from .._util.arrays import DEFAULT_SIZE, choice, flag, image_size, number, positive, whole_number
from ..camera.framing import fov_or_usual
from ..camera.lens import perspective_lens
from ..loading import may_have_attribute
from ..output.stream_writer import checked_outputs, usual_suffix
from ..output.table import OUTPUTS
from .appearance import Appearance
from .staging.chance import Ranged, ranged
from .staging.lights import MOST_LIGHTS, USUAL_INTENSITY

LAYOUTS = ("ring", "sphere", "random")
FORMATS = ("folders", "nerf", "webdataset")
_MOST_VIEWS = 100_000


@dataclass(frozen=True)
class DatasetSettings:
    """The arguments of `render_dataset` that may not change between runs, checked and in one spelling.

    `setup` is the digest of that function's behaviour. `size` is None where its cameras keep their own.
    """

    folder: str
    views: int
    size: Any
    outputs: Any
    layout: str
    elevation: Ranged[float]
    seed: int
    fov: Ranged[float] | None
    depth_unit: float | None
    antialias: bool
    appearance: Appearance
    distance: Ranged[float] | None = None
    random_lights: Ranged[int] | None = None
    light_intensity: Ranged[float] | None = None
    setup: str | None = None
    format: str = "folders"
    floats: str = "npy"
    orthographic: bool = False

    def __post_init__(self) -> None:
        usual_suffix("depth", None, self.floats)  # Fail now, not once for each model.
        fov = fov_or_usual(self.fov, self.orthographic)
        vars(self).update(
            views=whole_number(self.views, "views", 1, _MOST_VIEWS),
            outputs=tuple(sorted(checked_outputs(self.outputs, self.depth_unit))),
            layout=choice(self.layout, "layout", LAYOUTS),
            elevation=ranged(self.elevation, "elevation", partial(number, least=-90, most=90)),
            seed=whole_number(self.seed, "seed", 0),
            fov=None if fov is None else ranged(fov, "fov", _field_of_view),
            orthographic=fov is None,
            depth_unit=None if self.depth_unit is None else float(self.depth_unit),
            antialias=flag(self.antialias, "antialias"),
            distance=None if self.distance is None else ranged(self.distance, "distance", positive),
            format=choice(self.format, "format", FORMATS),
        )
        if self.size is not None or self.setup is None:
            vars(self).update(size=DEFAULT_SIZE if self.size is None else image_size(self.size))
        if self.random_lights is not None:
            intensity = USUAL_INTENSITY if self.light_intensity is None else self.light_intensity
            count = partial(whole_number, least=1, most=MOST_LIGHTS)
            vars(self).update(
                random_lights=ranged(self.random_lights, "random_lights", count),
                light_intensity=ranged(intensity, "light_intensity", positive),
            )
        elif self.light_intensity is not None:
            raise ValueError("a light intensity was given, but no number of random lights")
        if self.format == "nerf" and "color" not in self.outputs:
            raise ValueError("the format nerf needs color among the outputs")
        if self.orthographic and self.format == "nerf":
            raise ValueError("the format nerf cannot hold orthographic views: use folders or webdataset")
        if self.orthographic and self.distance is not None:
            raise ValueError("an orthographic view looks the same from any distance: give one or the other")

    def check_outputs_can_exist(self, find_models: Callable[[], Iterable[str]]) -> None:
        """Refuse an output that is not built in, if neither a `setup` nor any model's format can give it."""
        for name in self.outputs if self.setup is None else ():
            if name not in OUTPUTS and not any(may_have_attribute(model, name) for model in find_models()):
                near = get_close_matches(name.lower(), OUTPUTS, n=1)
                raise ValueError(
                    f"outputs names {name!r}, which is neither built in nor an attribute that these models' "
                    f"formats can hold.{f' Did you mean {near[0]!r}?' if near else ''} "
                    f"The built-in outputs are {', '.join(map(repr, OUTPUTS))}"
                )

    def record(self) -> dict[str, Any]:
        """Return the settings by the names that `render_dataset` gives them."""
        fields = asdict(self)
        appearance = fields.pop("appearance")
        return fields | appearance

    @property
    def roots(self) -> tuple[str, ...]:
        """The folders that side files may come from, but for one that the other holds."""
        root = self.appearance.root
        if root is None or Path(root).is_relative_to(self.folder):
            return (self.folder,)
        return (
            (os.fspath(root),) if Path(self.folder).is_relative_to(root) else (os.fspath(root), self.folder)
        )

    def suffix(self, output: str, dtype: str = "float32") -> str:
        """Return the suffix of an output's files."""
        return usual_suffix(output, self.depth_unit, self.floats, dtype)


def _field_of_view(value: Any, name: str) -> float:
    perspective_lens(degrees := number(value, name))
    return degrees
