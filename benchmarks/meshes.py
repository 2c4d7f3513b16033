"""The meshes and model files that the benchmarks draw, made once and kept under build/."""

import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Named for this file's text, so that an edited mesh is never read from an older cache.
CACHE = Path(__file__).parents[1] / "build" / "benchmarks" / f"{zlib.crc32(Path(__file__).read_bytes()):08x}"
SAMPLE_SIZE = 1.8  # The longest side of a real model, at which it fills as much of a view as a made one.


class Mesh(NamedTuple):
    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray


def smooth_normals(vertices, faces):
    a, b, c = vertices[faces.T]
    area_normals = np.cross(b - a, c - a)
    sums = [np.bincount(faces.ravel(), axis.repeat(3), len(vertices)) for axis in area_normals.T]
    return unit(np.stack(sums, axis=1)).astype(np.float32)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-30)


def join(*parts):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in parts[:-1])])
    faces = [part[1] + start for part, start in zip(parts, starts, strict=True)]
    return np.concatenate([vertices for vertices, _ in parts]), np.concatenate(faces)


def blob(triangles):
    """A lumpy icosphere; `triangles` is 20 times a power of 4."""
    import trimesh

    sphere = trimesh.creation.icosphere(round(np.log(triangles / 20) / np.log(4)))
    x, y, z = np.asarray(sphere.vertices).T
    radius = 1 + 0.15 * np.sin(5 * x) * np.cos(4 * y) + 0.05 * np.sin(9 * z)
    return np.stack([x, y, z], axis=1) * radius[:, None], np.asarray(sphere.faces)


def knot(triangles, sides=None):
    """A tube of `sides` sides along a trefoil, which hides parts of itself from every direction."""
    sides = sides or max(3, round((triangles / 20) ** 0.5))
    rings = round(triangles / 2 / sides)
    t = np.linspace(0, 2 * np.pi, rings, endpoint=False)
    path = np.stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)], 1) / 3
    along = unit(np.roll(path, -1, axis=0) - np.roll(path, 1, axis=0))
    across = unit(np.cross(along, (0, 0, 1)))
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    offsets = np.cos(turn) * across[:, None] + np.sin(turn) * np.cross(along, across)[:, None]
    here = np.arange(rings * sides).reshape(rings, sides)
    beside, ahead, opposite = (np.roll(here, shift, (0, 1)) for shift in [(0, -1), (-1, 0), (-1, -1)])
    faces = np.stack([here, beside, opposite, here, opposite, ahead], axis=-1)
    return (path[:, None] + 0.17 * offsets).reshape(-1, 3), faces.reshape(-1, 3)


def slivers(triangles):
    """Long, thin triangles, as CAD programs export for pipes and fillets."""
    return knot(triangles, sides=triangles // 48)


def box(centre, half_size, inside=False):
    """Twelve triangles with sharp edges, facing out or in."""
    square = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
    sides = [np.roll(square * (sign, 1, sign), axis, 1) for axis in range(3) for sign in (1, -1)]
    faces = np.array([[0, 1, 2], [0, 2, 3]])[:, :: -1 if inside else 1]
    return join(*[(side * half_size + np.array(centre), faces) for side in sides])


def room(triangles):
    """Walls around the cameras, and pillars up to `triangles`: most cross the near plane or fill the view."""
    places = np.random.default_rng(0).uniform(-2, 2, (triangles // 12 - 1, 3)) * (1, 0, 1)
    return join(box((0, 0, 0), (5, 2, 5), inside=True), *[box(at, (0.1, 2, 0.1)) for at in places])


def mixed(triangles):
    """A fine knot in a room."""
    return join(room(48), knot(triangles - 48))


SHAPES = {shape.__name__: shape for shape in (blob, knot, slivers, room, mixed)}


def completed(vertices, faces, uvs=None):
    """A Mesh of float32 and uint32, with smooth normals."""
    vertices, faces = vertices.astype(np.float32), faces.astype(np.uint32)
    uvs = vertices[:, :2] * 0.4 + 0.5 if uvs is None else np.float32(uvs)
    return Mesh(vertices, faces, smooth_normals(vertices, faces), uvs)


def floor():
    return completed(*box((0, -1.25, 0), (2, 0.05, 2)))


@contextmanager
def writing(path):
    """Yield a name to write to, which becomes `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"partial-{path.name}")
    yield partial
    partial.replace(path)


def kept(name, make):
    """The arrays that `make()` returns, from a file if they have been made before."""
    path = CACHE / f"{name}.npz"
    if not path.exists():
        with writing(path) as partial:
            np.savez(partial, *make())
    with np.load(path) as arrays:
        return list(arrays.values())


def mesh(shape, triangles):
    """About `triangles` triangles of one of SHAPES."""
    return Mesh(*kept(f"{shape}-{triangles}", lambda: completed(*SHAPES[shape](triangles))))


def sample(path):
    """The Mesh and the colour texture of a real model of one mesh, so that every renderer gets the same."""

    def read():
        import wgpu_lambert as wl

        scene = wl.load(path)
        scene.normalize()
        (node,) = (node for node in scene.nodes if node.mesh is not None)
        matrix = SAMPLE_SIZE * node.world_matrix
        vertices = node.mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        image = node.material and node.material.texture
        return *completed(vertices, node.mesh.faces, node.mesh.uvs), image.pixels if image else texture()

    *arrays, pixels = kept(Path(path).name, read)
    return Mesh(*arrays), pixels


def textured_samples(folder):
    return [path for path in sorted(Path(folder).rglob("*.glb")) if b"baseColorTexture" in path.read_bytes()]


def model_file(triangles, suffix, two_sided=False):
    """A knot as trimesh saves it: with normals and a material in GLB, without in the other formats."""
    path = CACHE / f"knot-{triangles}{'-two-sided' * two_sided}.{suffix}"
    if not path.exists():
        import trimesh

        vertices, faces, normals, _ = mesh("knot", triangles)
        material = trimesh.visual.material.PBRMaterial(metallicFactor=0.0, doubleSided=two_sided)
        looks = {"vertex_normals": normals, "visual": trimesh.visual.TextureVisuals(material=material)}
        with writing(path) as partial:
            trimesh.Trimesh(vertices, faces, process=False, **(looks if suffix == "glb" else {})).export(
                partial
            )
    return path


def texture(side=2048, seed=0):
    """(side, side, 3) uint8 squares of random colours."""
    squares = np.random.default_rng(seed).integers(60, 256, (32, 32, 3), np.uint8)
    return squares.repeat(side // 32, 0).repeat(side // 32, 1)
