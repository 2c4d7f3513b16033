"""What is rendered of one model: its lights, then the user's `setup`, then any views still wanted."""

import reprlib
from dataclasses import dataclass
from typing import Any

from ...camera.camera import Camera
from ...camera.formats.native import camera_document
from ...scene.per_view import PerView
from ..appearance import LoadedModel
from ..settings import DatasetSettings
from .chance import Chance
from .lights import add_random_lights
from .setup import SetupFailure, StoredSetup
from .views import automatic_views


@dataclass(frozen=True)
class Shot:
    """A camera for each view, what else differs between the views, and what cameras.json says of them."""

    cameras: Camera
    per_view: PerView | None
    document: dict[str, Any]


def stage(settings: DatasetSettings, setup: StoredSetup | None, model: str, loaded: LoadedModel) -> Shot:
    """Make the scene of `model` ready, and return its views."""
    scene, chance = loaded.scene, Chance(settings.seed, model)
    lighting = {}
    if settings.random_lights is not None and settings.light_intensity is not None:
        lighting = add_random_lights(scene, chance, settings.random_lights, settings.light_intensity)
    cameras, per_view = None, None
    if setup is not None:
        chance.seed_global_generators()
        cameras, per_view = _cameras_and_per_view(setup(scene, chance.generator()))
    try:
        snapshot = scene.snapshot(per_view)
    except (TypeError, ValueError) as error:
        raise SetupFailure(f"setup returned a per_view that cannot be used: {error}") from None
    drawn: list[dict[str, float]] = []
    if cameras is None:
        cameras, drawn = automatic_views(settings, snapshot, chance)
    elif len(cameras) == 1:
        cameras = cameras[[0] * (snapshot.view_count or 1)]
    elif snapshot.view_count not in (None, len(cameras)):
        raise SetupFailure(f"setup returned {len(cameras)} cameras, but a per_view of {snapshot.view_count}")
    document = camera_document(cameras, settings.size, model, loaded.normalized_from_model)
    for view, values in zip(document["views"], drawn, strict=False):
        view |= values
    return Shot(cameras, per_view, document | lighting)


def _cameras_and_per_view(returned: Any) -> tuple[Camera | None, PerView | None]:
    cameras, per_view = returned, None
    if isinstance(returned, list | tuple) and len(returned) == 2 and not isinstance(returned[1], Camera):
        cameras, per_view = returned
    if isinstance(cameras, list | tuple) and cameras and all(isinstance(each, Camera) for each in cameras):
        cameras = Camera.concatenate(cameras)
    if not isinstance(cameras, Camera | None):
        raise SetupFailure(
            "setup must return cameras, (cameras, per_view), (None, per_view) or None, "
            f"not {reprlib.repr(returned)}"
        )
    if cameras is not None and len(cameras) == 0:
        raise SetupFailure("setup returned a camera with no views")
    return cameras, per_view
