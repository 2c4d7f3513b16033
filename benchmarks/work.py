"""What is to be drawn, said once for every renderer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import meshes

FOV, NEAR, FAR = 40.0, 0.1, 20.0
CAMERA_DISTANCE = 3.6
TO_LIGHT = meshes.unit(np.array([0.32, 0.77, 0.55]))
LINE = np.array([[-1.2, -1, 0], [1.2, 1, 0]], np.float32)
POINT_SIZE = 2
LENSES = {"distorted": [-0.28, 0.07, 0.001, -0.001], "fisheye": [0.03, -0.01, 0.002, 0], "panorama": None}
STEPS = 8  # A motion repeats after this many views.
SECONDS_PER_STEP = 0.23  # Of a file's animation.


def view_numbers(count):
    """Runs of any length end on view 1, so that their last pictures can be compared."""
    return np.arange(2 - count, 2)


def poses_toward_origin(eyes):
    """(N, 4, 4) world-from-camera matrices in OpenGL axes."""
    back = meshes.unit(eyes)
    right = meshes.unit(np.cross((0, 1, 0), back))
    poses = np.zeros((len(eyes), 4, 4))
    poses[:, :3] = np.stack([right, np.cross(back, right), back, eyes], axis=-1)
    poses[:, 3, 3] = 1
    return poses


@dataclass(frozen=True)
class Work:
    """A mesh about the origin, seen from a ring, by default as wgpu-lambert draws it by default."""

    shape: str = "blob"
    triangles: int = 81_920
    width: int = 512
    height: int = 512
    sample: str = ""  # A real model in place of the shape: its file's name, which the command makes a path.
    as_loaded: bool = False  # The renderer reads the model file itself, with all its nodes and materials.
    # What changes with each view: "vertices", "nodes", "instances", a new "mesh" in a new scene, one small
    # new "texture", which of two "scenes" is drawn, or the moment of the file's first "animation".
    moving: str = ""
    copies: int = 1
    textured: bool = False  # Each copy has a texture of its own.
    antialias: bool = True
    culled: bool = False
    depth: bool = True
    opacity: float = 1.0
    line: bool = False
    points: int = 0  # Points on the mesh, in its place.
    radius: float = 0  # Of those points, as lit spheres.
    edges: bool = False  # Lines on creases and silhouettes.
    point_lights: int = 0  # In place of the one directional light.
    light_range: float | None = None
    shadows: bool = False  # With a floor to fall on.
    # In place of the directional light: the scene's "default" light, the studio "sky" alone, that sky
    # "occluded", or the whole "studio" with its ground.
    look: str = ""
    views: int = 0  # Views in one run; 0 is as many as the time allows.
    suffix: str = ""  # The format of the made model file, for tasks that read one.
    models: int = 0  # Model files in a dataset. Its `sample` is a folder.
    lens: str = ""  # One of LENSES.
    output: str = ""  # Drawn alone, in place of colour and depth. "features" is an attribute.
    channels: int = 0  # Of that attribute: floats, or 0 for one integer.
    # For wgpu-lambert alone.
    call: str = "stream"  # Or "single" for one view a call, "batch" for one `render`, or "cuda".
    materials: str = ""  # The rule for `load`, if not its default.
    rasterizer: str = "auto"
    records_ahead: bool = True
    setup: bool = False  # Whether a dataset's cameras, which stay the same, come from a function.
    shards: bool = False  # Whether a dataset is written as WebDataset shards.

    @property
    def size(self):
        return self.width, self.height

    @property
    def bends(self):
        return self.moving in ("vertices", "mesh")

    def mesh(self):
        mesh = meshes.sample(self.sample)[0] if self.sample else meshes.mesh(self.shape, self.triangles)
        if self.copies == 1:
            return mesh
        radius = 0.03 * (2000 / self.copies) ** (1 / 3)  # Any number of copies has the same volume.
        return mesh._replace(vertices=mesh.vertices * np.float32(radius))

    def model_file(self):
        if self.sample:
            return Path(self.sample)
        if self.textured:
            return meshes.file_with_maps(self.triangles)
        return meshes.model_file(self.triangles, self.suffix, two_sided=not self.culled)

    def texture(self, number=0):
        if not self.textured:
            return None
        return meshes.sample(self.sample)[1] if self.sample else meshes.texture(seed=number)

    def point_cloud(self):
        """(points, 3) float32 places on the mesh, in no order, and their colours."""
        mesh, random = self.mesh(), np.random.default_rng(0)
        faces = mesh.faces[random.integers(len(mesh.faces), size=self.points)]
        weights = random.dirichlet(np.ones(3), (self.points, 1)).astype(np.float32)
        return (weights @ mesh.vertices[faces])[:, 0], np.abs(mesh.normals[faces[:, 0]]).clip(max=1)

    def poses(self, count):
        # Steps of the golden angle cover the ring evenly, however few views a slow renderer draws.
        angles = view_numbers(count) * np.pi * (3 - 5**0.5)
        directions = np.stack([np.sin(angles), np.full(count, 0.4), np.cos(angles)], axis=1)
        return poses_toward_origin(CAMERA_DISTANCE * meshes.unit(directions))

    def clip_from_world(self, poses):
        """(N, 4, 4) float32 matrices in OpenGL's conventions."""
        focal = 1 / np.tan(np.radians(FOV) / 2)
        clip_from_view = np.diag([focal * self.height / self.width, focal, 0, 0])
        clip_from_view[2:, 2:] = [[(NEAR + FAR) / (NEAR - FAR), 2 * NEAR * FAR / (NEAR - FAR)], [-1, 0]]
        return np.float32(clip_from_view @ np.linalg.inv(poses))

    def positions(self):
        """(STEPS, copies, 3) float32: where the copies are at each step."""
        if self.copies == 1:
            return np.zeros((STEPS, 1, 3), np.float32)
        random = np.random.default_rng(0)
        places = random.uniform(-1, 1, (self.copies, 3))
        return (places + random.uniform(-0.02, 0.02, (STEPS, self.copies, 3))).astype(np.float32)

    def bent_meshes(self):
        """STEPS meshes with the same faces: a body that sways."""
        rest = self.mesh()
        phases = np.linspace(0, 2 * np.pi, STEPS, endpoint=False)
        bent = [rest.vertices + np.float32(0.1 * np.sin(3 * rest.vertices[:, ::-1] + at)) for at in phases]
        return [rest._replace(vertices=v, normals=meshes.smooth_normals(v, rest.faces)) for v in bent]

    def features(self):
        """A row for each vertex."""
        random, count = np.random.default_rng(0), len(self.mesh().vertices)
        return (
            random.random((count, self.channels), np.float32)
            if self.channels
            else random.integers(40, size=count)
        )

    def clutter(self):
        """(copies, 4, 4): a pile of objects that hide each other, each about a sixth of the picture high."""
        matrices = np.tile(np.diag([0.2, 0.2, 0.2, 1]), (self.copies, 1, 1))
        matrices[:, :3, 3] = np.random.default_rng(0).uniform(-1, 1, (self.copies, 3)) * (1, 0.3, 1)
        return matrices

    def light_positions(self):
        return 1.8 * meshes.unit(np.random.default_rng(0).normal(size=(self.point_lights, 3)))
