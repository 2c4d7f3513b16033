"""How a model file is shown: what thumbnails, turntables and datasets have in common."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import LoadError
from ..loading import AXES_RULES, MATERIAL_RULES, load_with_files

# The parser reads the tables below for its help, so this module imports numpy only inside functions.
if TYPE_CHECKING:
    from ..color import RGBA
    from ..scene.scene import Scene
    from ..shading.material import Material
    from ..shading.sky import Sky

USUAL_EDGES = "black"
LOOKS = ("plain", "studio")
AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}
# Where the camera stands to see each side, as (azimuth, elevation) in degrees
SIDES = {
    "front": (0.0, 0.0),
    "right": (90.0, 0.0),
    "back": (180.0, 0.0),
    "left": (-90.0, 0.0),
    "top": (0.0, 90.0),
    "bottom": (0.0, -90.0),
}

# The fields of `Material` that a lighting model sets. Colours, textures, transparency and culling stay.
_LIGHTING_FIELDS = (
    "lighting",
    "per_vertex",
    "ambient",
    "ambient_albedo",
    "specular",
    "specular_model",
    "gloss",
)
_LIGHTING_MODELS: dict[str, dict[str, Any]] = {
    "lambert": {},
    "half_lambert": {"lighting": "half_lambert"},
    "phong": {"specular": 0.6, "specular_model": "phong"},
    "blinn_phong": {"specular": 0.6},
    "unlit": {"lighting": "unlit"},
}
_UNITY_SHADERS = ("basic_diffuse", "diffuse_vertex_level", "diffuse_pixel_level")
_SURFACES: dict[str, dict[str, Any]] = {
    "flat": {"flat": True},
    "wireframe": {"wireframe": (0.08, 0.09, 0.11)},
}
SHADINGS = (*_LIGHTING_MODELS, *_UNITY_SHADERS, *_SURFACES)


def shading_changes(shading: str) -> dict[str, Any]:
    """Return the fields of `Material` that one of `SHADINGS` sets, with their values."""
    from .. import unity
    from ..shading.material import Material

    if shading in _SURFACES:
        return dict(_SURFACES[shading])
    example = (
        getattr(unity, shading)() if shading in _UNITY_SHADERS else Material(**_LIGHTING_MODELS[shading])
    )
    return {field: getattr(example, field) for field in _LIGHTING_FIELDS}


@dataclass(frozen=True)
class Appearance:
    """Choices that are made for a model once it is loaded. None leaves the file's own.

    `materials` is as for `load`. None becomes "lambert" if `shading` names a lighting model, and else "file".
    `edges` is a colour. It is black if it is True, or if only `edge_width` is given.
    """

    up: Any = None
    background: Any = None
    shading: str | None = None
    lights: bool = False
    normalize: bool = False
    root: str | os.PathLike[str] | None = None
    axes: str = "y_up"
    materials: str | None = None
    look: str = "plain"
    sky: str | os.PathLike[str] | None = None
    color: Any = None
    edges: Any = None
    edge_width: float | None = None

    def __post_init__(self) -> None:
        from .._util.arrays import choice, flag, positive
        from .._util.transform import unit_vector
        from ..color import rgba

        up = AXES[choice(self.up, "up", tuple(AXES))] if isinstance(self.up, str) else self.up
        if self.root is not None and not os.path.isdir(self.root):
            raise ValueError(f"root must be a folder, and {os.fspath(self.root)!r} is not one")
        if not isinstance(self.sky, str | os.PathLike | None):
            raise TypeError(f"sky must be the path of a panorama, not {type(self.sky).__name__}")
        implied = "lambert" if self.shading in (*_LIGHTING_MODELS, *_UNITY_SHADERS) else "file"
        edges = (
            USUAL_EDGES
            if self.edges is True or (self.edges is None and self.edge_width is not None)
            else self.edges
        )
        has_edges = edges is not None and edges is not False
        width = positive(1 if self.edge_width is None else self.edge_width, "edge_width")
        vars(self).update(
            color=None if self.color is None else rgba(self.color, "color"),
            edges=rgba(edges, "edges") if has_edges else None,
            edge_width=width if has_edges else None,
            up=None if up is None else tuple(unit_vector(up, "up")),
            background=None if self.background is None else rgba(self.background, "background"),
            shading=None if self.shading is None else choice(self.shading, "shading", SHADINGS),
            lights=flag(self.lights, "lights"),
            normalize=flag(self.normalize, "normalize"),
            root=None if self.root is None else os.path.realpath(self.root),
            axes=choice(self.axes, "axes", AXES_RULES),
            materials=implied
            if self.materials is None
            else choice(self.materials, "materials", MATERIAL_RULES),
            look=choice(self.look, "look", LOOKS),
            sky=None if self.sky is None else os.path.abspath(self.sky),
        )
        if self.sky is not None:
            self._panorama(self.sky)  # Fail now, not once for each model.

    def load(self, path: Path, *roots: str) -> LoadedModel:
        """Return the model at `path` with these choices made, or raise LoadError. `roots` add to `root`."""
        scene, files = load_with_files(
            path,
            roots if self.root is None else (self.root, *roots),
            self.lights,
            self.axes,
            str(self.materials),
        )
        if scene.snapshot().rough_bounds is None:
            raise LoadError("it has no triangles, lines or points to draw", path)
        if self.up is not None:
            scene.up = self.up
        if self.background is not None:
            scene.background = self.background
        if self.color is not None:
            _paint(scene, self.color, lights_points=self.shading != "unlit")
        changes = {} if self.shading is None else shading_changes(self.shading)
        if self.edges is not None:
            changes |= {"edges": self.edges, "edge_width": self.edge_width}
        if changes:
            _change_surfaces(scene, lambda material: replace(material, **changes))
        if self.look == "studio":
            scene.studio()
        if self.sky is not None:
            # As one of the model's files, it is never overwritten, and a dataset notices when it changes.
            scene.ambient, files = self._panorama(self.sky), files | {Path(self.sky)}
        return LoadedModel(scene, files, scene.normalize() if self.normalize else None)

    def _panorama(self, path: str | os.PathLike[str]) -> Sky:
        try:
            status = os.stat(path)
        except OSError as error:
            raise LoadError(f"the sky cannot be read: {error.strerror}", path) from None
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _sky_from(os.fspath(path), stamp, key_light=self.look != "studio")


@dataclass(frozen=True)
class LoadedModel:
    """A loaded scene, the files that it is made of, and the (4, 4) matrix that normalised it, if one did."""

    scene: Scene
    files: frozenset[Path]
    normalized_from_model: Any


@lru_cache(maxsize=1)
def _sky_from(path: str, stamp: tuple[int, ...], key_light: bool) -> Sky:
    """Read a panorama once for all models, and again if the file's `stamp` changes."""
    from ..shading.sky import Sky

    return Sky(path, key_light=key_light)


def _change_surfaces(scene: Scene, change: Callable[[Material], Material]) -> None:
    changed = cache(change)
    for node in scene.nodes:
        if node.mesh is not None and (material := node.material) is not None:
            node.material = changed(material)


def _paint(scene: Scene, color: RGBA, lights_points: bool) -> None:
    """Give everything one base colour. What its own colours alone gave a shape to is lit instead."""
    from ..geometry.derived.point_normals import estimated_normals
    from ..geometry.mesh import Mesh
    from ..geometry.points_and_lines import Points
    from ..shading.material import Material

    def painted(material: Material) -> Material:
        own_alpha = material.color[3] if material.alpha in ("auto", "blend") else 1
        return replace(
            material,
            color=(*color[:3], color[3] * own_alpha),
            alpha="auto",
            texture=None,
            emissive=(0.0, 0.0, 0.0),
            emissive_texture=None,
            lighting="lambert" if material.lighting == "unlit" else material.lighting,
        )

    _change_surfaces(scene, painted)
    lit, unlit = Material(color=color), Material(color=color, lighting="unlit")
    for node in scene.nodes:
        if (geometry := node.geometry) is None:
            continue
        if geometry.colors is not None:
            geometry.colors = None
        if isinstance(geometry, Mesh):
            if geometry.face_colors is not None:
                geometry.face_colors = None
        elif isinstance(geometry, Points) and lights_points:
            if geometry.normals is None:
                geometry.normals = estimated_normals(geometry.vertices)
            node.material = lit
        else:
            node.material = unlit
