"""What is to be drawn, said once for every renderer."""

from dataclasses import dataclass

import numpy as np

from . import meshes

FOV, NEAR, FAR = 40.0, 0.1, 20.0
CAMERA_DISTANCE = 3.6
TO_LIGHT = meshes.unit(np.array([0.32, 0.77, 0.55]))
STEPS = 8  # A motion repeats after this many views.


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
    """A mesh about the origin, seen from a ring, with back faces culled."""

    shape: str = "blob"
    triangles: int = 81_920
    width: int = 512
    height: int = 512
    moving: str = ""  # What changes with each view: "vertices", "nodes" or "instances".
    copies: int = 1
    textured: bool = False
    antialias: bool = False
    point_lights: int = 0  # In place of the one directional light.
    light_range: float | None = None
    shadows: bool = False
    views: int = 0  # Views in one run; 0 is as many as the time allows.
    suffix: str = ""  # The format of the model file, for tasks that read one.
    two_sided: bool = False  # Of the material in a GLB file.
    models: int = 0  # Model files in a dataset.
    # For wgpu-lambert alone.
    streamed: bool = True
    rasterizer: str = "auto"
    records_ahead: bool = True

    @property
    def size(self):
        return self.width, self.height

    def mesh(self):
        mesh = meshes.mesh(self.shape, self.triangles)
        if self.copies == 1:
            return mesh
        radius = 0.03 * (2000 / self.copies) ** (1 / 3)  # Any number of copies has the same volume.
        return mesh._replace(vertices=mesh.vertices * np.float32(radius))

    def model_file(self):
        return meshes.model_file(self.triangles, self.suffix, self.two_sided)

    def poses(self, count):
        # Steps of the golden angle cover the ring evenly, however few views a slow renderer draws.
        angles = view_numbers(count) * np.pi * (3 - 5**0.5)
        directions = np.stack([np.sin(angles), np.full(count, 0.4), np.cos(angles)], axis=1)
        return poses_toward_origin(CAMERA_DISTANCE * meshes.unit(directions))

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

    def light_positions(self):
        return 1.8 * meshes.unit(np.random.default_rng(0).normal(size=(self.point_lights, 3)))
