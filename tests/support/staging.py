"""Small scenes and cameras whose pictures can be worked out by hand."""

import os

import numpy as np

import wgpu_lambert as wl

OUTPUTS = ("color", "depth", "normal", "node_id", "face_id", "mask")
BLACK, WHITE, RED, GREEN, BLUE = (0.0, 0, 0), (1.0, 1, 1), (1.0, 0, 0), (0, 1.0, 0), (0, 0, 1.0)
EYE = np.array([0, 0, 5.0])


def short_or_long(short, long):
    """Return how hard a test should work: `long` where WGPU_LAMBERT_SOAK=1."""
    return long if os.environ.get("WGPU_LAMBERT_SOAK") == "1" else short


def front_camera(**options):
    """An orthographic view from EYE of x and y in -1..1."""
    return wl.Camera.orthographic(EYE, height=2, **options)


def pixel_camera(width, height):
    """An orthographic view from z = 5 in which x counts columns and -y counts rows."""
    middle = np.array([width / 2, -height / 2, 0])
    return wl.Camera.orthographic(middle + EYE, target=middle, height=height)


def ring_eyes(count):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False) + 0.3
    return np.stack([4 * np.sin(turn), np.full(count, 1.5), 4 * np.cos(turn)], axis=-1)


def wall_points(size=16):
    """The (size, size, 3) points of the plane z = 0 that `front_camera` sees at pixel centres."""
    steps = (np.arange(size) + 0.5) * 2 / size - 1
    x, y = np.meshgrid(steps, -steps)
    return np.stack([x, y, np.zeros_like(x)], axis=-1)


def rectangle(left=-1.0, right=1.0, bottom=-1.0, top=1.0, z=0.0, **arrays):
    """Two triangles facing +Z, with UV (0, 0) at the top left: face 0 is lower right, face 1 upper left."""
    vertices = [(left, bottom, z), (right, bottom, z), (right, top, z), (left, top, z)]
    defaults = {"normals": [(0, 0, 1)] * 4, "uvs": [(0, 1), (1, 1), (1, 0), (0, 0)]}
    return wl.Mesh(np.array(vertices, float), [(0, 1, 2), (0, 2, 3)], **defaults | arrays)


def sheet(cells):
    """Vertices and faces of x and y in -1..1 at z = 0, in 2 * cells^2 triangles."""
    steps = np.linspace(-1, 1, cells + 1, dtype=np.float32)
    vertices = np.stack(np.broadcast_arrays(steps, steps[:, None], np.float32(0)), axis=-1)
    first = np.arange((cells + 1) ** 2, dtype=np.uint32).reshape(cells + 1, -1)[:-1, :-1].reshape(-1, 1)
    steps_to_corners = np.array([0, 1, cells + 2, 0, cells + 2, cells + 1], np.uint32)
    return vertices.reshape(-1, 3), (first + steps_to_corners).reshape(-1, 3)


def octahedron():
    """Vertices and faces of the unit octahedron; the vertices are also its smooth normals."""
    vertices = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0), (0, -1, 0), (0, 0, -1)], float)
    faces = [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]
    return vertices, np.array(faces)


def turned(axis, degrees):
    """The quaternion of a turn about `axis`."""
    half = np.radians(degrees) / 2
    return (*np.sin(half) * np.divide(axis, np.linalg.norm(axis)), np.cos(half))


def moved(position):
    matrix = np.eye(4)
    matrix[:3, 3] = position
    return matrix


def unlit(color=WHITE, **fields):
    return wl.Material(color=color, lighting="unlit", **fields)


def torus(rings=24, sides=10):
    """The vertices and outward faces of a tube of radius 0.35 round the unit circle in the plane z = 0."""
    along, around = np.indices((rings, sides)).reshape(2, -1) * 2 * np.pi / [[rings], [sides]]
    radius = 1 + 0.35 * np.cos(around)
    vertices = np.stack([radius * np.cos(along), radius * np.sin(along), 0.35 * np.sin(around)], axis=1)
    here = np.arange(rings * sides).reshape(rings, sides)
    ahead, beside, opposite = (np.roll(here, shift, (0, 1)) for shift in [(-1, 0), (0, -1), (-1, -1)])
    return vertices, np.stack([here, ahead, opposite, here, opposite, beside], axis=-1).reshape(-1, 3)


def scene_of(thing, material=None, *lights, **options):
    """A scene of one thing, and of lights given alone or as (light, position)."""
    scene = wl.Scene(**options)
    scene.add(thing, material=material)
    for entry in lights:
        light, position = entry if isinstance(entry, tuple) else (entry, (0, 0, 0))
        scene.add(light, position=position)
    return scene


def still_life(scale=1.0, position=(0, 0, 0)):
    """Two boxes that intersect, under a directional and a point light."""
    scene = wl.Scene()
    group = scene.add(scale=scale, position=position)
    group.add(wl.primitives.cube(), material=wl.Material(color=(0.9, 0.5, 0.2)), scale=(2, 0.8, 0.9))
    tilted = wl.Material(color=(0.2, 0.5, 0.9))
    group.add(wl.primitives.cube(), material=tilted, rotation=turned((1, 2, 3), 40), scale=1.2)
    group.add(wl.DirectionalLight(direction=(-1, -2, -1.5), intensity=0.7))
    group.add(wl.PointLight(intensity=2, range=9 * scale), position=(-2, 1, 2))
    return scene


def corner_camera(scale=1.0, position=(0, 0, 0)):
    """A perspective view of the whole `still_life` of the same arguments."""
    return wl.Camera.look_at(np.array([2.1, 1.7, 3.2]) * scale + position, target=position)


def shoot(renderer, scene, camera=None, size=16, **options):
    """Render every output with no anti-aliasing, by default through `front_camera`."""
    options = {"outputs": OUTPUTS, "antialias": False} | options
    return renderer.render(scene, front_camera() if camera is None else camera, size=size, **options)


def block(shape, rows, columns):
    """A mask that holds the first to the last of `rows` and of `columns`."""
    mask = np.zeros(shape, bool)
    mask[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1] = True
    return mask
