"""Shapes, closed forms and integrals for working out light by hand, in linear values."""

from functools import cache

import numpy as np

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.raycaster import unit
from tests.support.staging import shoot

NO_LIGHT = wl.DirectionalLight(direction=(0, 0, -1), intensity=0)  # which takes the key light away


def encoded(linear):
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def decoded(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def assert_light(color, linear):
    """Check stored colours against linear light, to 1.5 of 255."""
    assert_rgb(color, 255 * encoded(linear), 1.5)


def picture(renderer, scene, camera=None, size=16, **options):
    """The colours alone, with no anti-aliasing."""
    return shoot(renderer, scene, camera, size, outputs=("color",), **options).color


def dot(a, b):
    return np.sum(np.multiply(a, b), axis=-1, keepdims=True)


def texel(*values):
    """An image of one colour, given in 0..255."""
    return np.full((2, 2, len(values)), values, np.uint8)


def panorama(rows):
    """The (rows, 2 * rows, 3) directions of a sky's pixels. The middle is -z, with x to its right."""
    latitude = np.pi * (0.5 - (np.arange(rows)[:, None] + 0.5) / rows)
    longitude = np.pi * ((np.arange(2 * rows) + 0.5) / rows - 1)
    parts = np.cos(latitude) * np.sin(longitude), np.sin(latitude), -np.cos(latitude) * np.cos(longitude)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def solid_angles(rows):
    """The (rows, 1, 1) solid angles of those pixels."""
    return -np.diff(np.cos(np.linspace(0, np.pi, rows + 1)))[:, None, None] * np.pi / rows


@cache
def ball(rings=32):
    """A smooth sphere of radius 1."""
    down, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings)
    points = np.stack([np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)], axis=-1)
    here = np.arange(down.size).reshape(down.shape)
    beside = np.roll(here, -1, axis=0)
    lower = np.stack([here[:, :-2], here[:, 1:-1], beside[:, 1:-1]], axis=-1)
    upper = np.stack([here[:, 1:-1], beside[:, 2:], beside[:, 1:-1]], axis=-1)
    points = points.reshape(-1, 3)
    return wl.Mesh(points, np.concatenate([lower, upper]).reshape(-1, 3), normals=points)


def on_ball(camera, size=16, least_facing=0.3):
    """The pixels of a view that see `ball()` and not its very rim, and the normals there."""
    origins, directions = (each.astype(float) for each in camera.rays(size))
    nearest = origins - directions * dot(origins, directions)
    facing = np.sqrt(np.maximum(1 - dot(nearest, nearest), 0))
    seen = facing[..., 0] > least_facing
    return seen, (nearest - facing * directions)[seen]


def on_floor(camera, size, height=0.0):
    """The points at which a view's rays meet a level plane, and whether each goes down to it."""
    origins, directions = (each.astype(float) for each in camera.rays(size))
    descends = directions[..., 1] < -1e-4
    reach = (height - origins[..., 1]) / np.where(descends, directions[..., 1], -1)
    return origins + reach[..., None] * directions, descends


def misses_ball(camera, size, centre, radius=1.0):
    """Whether each ray of a view passes well clear of a ball."""
    origins, directions = camera.rays(size)
    return np.linalg.norm(np.cross(np.subtract(centre, origins), directions), axis=-1) > 1.03 * radius


def hidden_by_ball(points, centre, radius=1.0):
    """The share of a level floor's even light that a ball blocks: cos(angle) (radius / distance)^2."""
    offset = np.subtract(centre, points)
    return unit(offset)[..., 1] * radius**2 / dot(offset, offset)[..., 0]


def assert_shares(found, expected):
    """Check shares of ambient light to within what occlusion is held to."""
    error = np.abs(found - expected)
    assert error.size
    assert error.mean() <= 0.02 and error.max() <= 0.06, f"mean {error.mean():.4f}, worst {error.max():.4f}"
