"""The meshes and model files that the benchmarks draw, made once and kept under build/."""

import zlib
from contextlib import contextmanager
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Named for this file's text, so that an edited mesh is never read from an older cache.
CACHE = Path(__file__).parents[1] / "build" / "benchmarks" / f"{zlib.crc32(Path(__file__).read_bytes()):08x}"
SKY_FILE = CACHE / "studio.npy"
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


def band(first, second):
    """The strip between two closed loops of (N, 3) points. It shares no vertex, so its rims are sharp."""
    here = np.arange(len(first))
    ahead = np.roll(here, -1)
    faces = np.stack([here, ahead, ahead + len(here), here, ahead + len(here), here + len(here)], axis=1)
    return np.concatenate([first, second]), faces.reshape(-1, 3)


def plate(rows, thickness, sides):
    """Level squares, 2 wide, each machined to a profile: rings of (radius, height, squareness), top first.

    A profile that ends at radius 0 is blind; any other goes through. The top is at height 0.
    """
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    circle = np.stack([np.sin(turn), np.zeros(sides), np.cos(turn)], axis=1)

    def ring(radius, height, squareness):
        return radius * circle / np.linalg.norm(circle, squareness, axis=1, keepdims=True) + (0, height, 0)

    top, bottom, parts = (1, 0, np.inf), (1, -thickness, np.inf), []
    for row, column in np.ndindex(len(rows), len(rows[0])):
        profile = rows[row][column]
        steps = [*pairwise([top, *profile]), (profile[-1] if profile[-1][0] else (0, -thickness, 2), bottom)]
        centre = np.array([2 * column + 1 - len(rows[0]), 0, 2 * row + 1 - len(rows)])
        parts += [band(ring(*first) + centre, ring(*second) + centre) for first, second in steps]
    vertices, faces = box((0, -thickness / 2, 0), (len(rows[0]), thickness / 2, len(rows)))
    return join(*parts, (vertices, faces[np.ptp(vertices[faces, 1], axis=1) > 0]))


def bracket(triangles):
    """A machined part: a base with pockets, counterbored holes and a boss, and an upright with bores."""
    deep = 1.6
    shallow, pocket = ([(0.85, 0, 8), (0.85, -depth, 8), (0, -depth, 8)] for depth in (0.5, 1.3))
    screw = [(0.6, 0, 2), (0.6, -0.5, 2), (0.3, -0.5, 2), (0.3, -deep, 2)]
    boss = [(0.85, 0, 2), (0.85, 1, 2), (0.5, 1, 2), (0.5, -deep, 2)]
    bore, window = ([(0.7, 0, squareness), (0.7, -0.8, squareness)] for squareness in (2, 6))
    sides = 8 * max(1, round(triangles / 1500))  # Of 8, so that the rings meet the squares' corners.
    base = plate([[pocket, shallow, shallow, pocket], [screw, boss, pocket, screw]] * 2, deep, sides)
    vertices, faces = plate([[bore, window, window, bore]] * 2, 0.8, sides)
    upright = vertices[:, [0, 2, 1]] * (1, 1, -1) + (0, 2 - deep, 4), faces
    vertices, faces = join(base, upright)
    return 0.21 * (vertices + np.array([0, -0.2, -0.4])), faces


def block(x, y, z):
    """A box that spans three (low, high) ranges."""
    ranges = np.array([x, y, z], float)
    return box(ranges.mean(axis=1), np.ptp(ranges, axis=1) / 2)


def table(x, z, height):
    """A top on four legs, over ranges of x and z on a floor at -1."""
    legs = product((x[0] + 0.02, x[1] - 0.08), (z[0] + 0.02, z[1] - 0.08))
    top = block(x, (height - 0.06, height), z)
    return join(top, *[block((a, a + 0.06), (-1, height - 0.06), (b, b + 0.06)) for a, b in legs])


def wall(openings):
    """The wall at z = -3.6, around openings that are (left, right, sill, lintel), from left to right."""
    edges, depth = [-3.6, *(x for opening in openings for x in opening[:2]), 3.8], (-3.8, -3.6)
    parts = [block(x, (-1, 2), depth) for x in zip(edges[::2], edges[1::2], strict=True)]
    for *x, sill, lintel in openings:
        parts += [block(x, y, depth) for y in [(-1, sill), (lintel, 2)] if y[0] < y[1]]
    return join(*parts)


def furnished(triangles):
    """A room around the cameras, with windows, a door and a roof light. An ornament takes `triangles`."""
    windows = [(-3, -0.3, -0.2, 1.7), (0.3, 3, -0.2, 1.7)]
    parts = [block((-3.8, 3.8), (-1.2, -1), (-3.8, 3.8))]
    for side, openings in enumerate([[(-2.6, -1.4, -1, 1.2), windows[1]], windows, windows, windows]):
        vertices, faces = join(wall(openings), block((-2.8, 3.8), (2, 2.2), (-3.8, -2.8)))
        for _ in range(side):
            vertices = vertices[:, ::-1] * (1, 1, -1)  # A quarter turn.
        parts.append((vertices, faces))
    parts += [block((x - 0.06, x + 0.06), (2, 2.2), (-2.8, 2.8)) for x in (-1.4, 0, 1.4)]
    parts.append(table((-0.9, 0.9), (-0.5, 0.5), -0.25))
    for x, z in product((-0.7, 0.2), (-0.85, 0.4)):  # Chairs.
        back = z if z < 0 else z + 0.4
        parts.append(table((x, x + 0.45), (z, z + 0.45), -0.55))
        parts.append(block((x, x + 0.45), (-0.55, -0.05), (back, back + 0.05)))
    # A sofa, and shelves.
    parts += [block((-3, -2.2), (-0.9, -0.55), (-2, 0)), block((-3.2, -3), (-1, -0.1), (-2, 0))]
    parts += [block((-3.2, -2.2), (-1, -0.35), (z, z + 0.2)) for z in (-2.2, 0)]
    parts += [block((-1.1, 0.1), (y, y + 0.04), (-3.6, -3.2)) for y in np.arange(-0.9, 1, 0.45)]
    parts += [block((x, x + 0.04), (-1, 0.94), (-3.6, -3.2)) for x in (-1.14, 0.1)]
    vertices, faces = knot(triangles)
    return join(*parts, (0.25 * vertices - (0, 0.25 + 0.25 * vertices[:, 1].min(), 0), faces))


SHAPES = {shape.__name__: shape for shape in (blob, knot, slivers, room, mixed, bracket, furnished)}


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


def sample_placement(path):
    """The (4, 4) matrix that puts a real model about the origin, at the size of the others."""

    def read():
        import wgpu_lambert as wl

        return [np.diag([*[SAMPLE_SIZE] * 3, 1]) @ wl.load(path).normalize()]

    return kept(f"{Path(path).name}-placement", read)[0]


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


def file_with_maps(triangles):
    """A knot in a GLB file with five 2K maps: colour, metal and roughness, normals, occlusion, emission."""
    path = CACHE / f"knot-{triangles}-maps.glb"
    if not path.exists():
        import trimesh
        from PIL import Image

        vertices, faces, normals, uvs = mesh("knot", triangles)
        tilts = unit((texture(seed=2) - 158.0) * (1, 1, 0) + (0, 0, 400))
        maps = {
            "baseColorTexture": texture(),
            "metallicRoughnessTexture": texture(seed=1),
            "normalTexture": np.uint8(128 + 127 * tilts),
            "occlusionTexture": texture(seed=3),
            "emissiveTexture": texture(seed=4),
        }
        images = {name: Image.fromarray(pixels) for name, pixels in maps.items()}
        material = trimesh.visual.material.PBRMaterial(emissiveFactor=[0.1] * 3, doubleSided=True, **images)
        visual = trimesh.visual.TextureVisuals(uvs, material)
        with writing(path) as partial:
            trimesh.Trimesh(vertices, faces, vertex_normals=normals, visual=visual, process=False).export(
                partial
            )
    return path


def save_sky():
    """Write the studio sky's radiance for the peers, whose environment need not have wgpu-lambert."""
    import wgpu_lambert as wl

    np.save(SKY_FILE, wl.Sky.studio().radiance)


def texture(side=2048, seed=0):
    """(side, side, 3) uint8 squares of random colours."""
    squares = np.random.default_rng(seed).integers(60, 256, (32, 32, 3), np.uint8)
    return squares.repeat(side // 32, 0).repeat(side // 32, 1)
