"""Normals that are estimated for points, against those of the surfaces that the points sample."""

import numpy as np
import pytest

from wgpu_lambert._util.arrays import Array
from wgpu_lambert.geometry.derived.point_normals import estimated_normals


def sphere(count: int) -> Array:
    """Return random points of the unit sphere, which are their own normals."""
    points = np.random.default_rng(count).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def torus(count: int) -> tuple[Array, Array]:
    around, across = np.random.default_rng(count).uniform(0, 2 * np.pi, (2, count))
    ring = np.c_[np.cos(around), np.sin(around), np.zeros(count)]
    normals = ring * np.cos(across)[:, None] + np.outer(np.sin(across), (0, 0, 1))
    return ring + 0.4 * normals, normals


def degrees_off(found: Array, expected: Array) -> Array:
    assert found.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)
    return np.degrees(np.arcsin(np.linalg.norm(np.cross(found, expected), axis=1).clip(0, 1)))


def spacing_in_degrees(count: int) -> float:
    """Return the angle between neighbours among `count` points of a sphere."""
    return float(np.degrees(np.sqrt(4 * np.pi / count)))


@pytest.mark.parametrize(("count", "in_a_cell"), [(500, 1), (5000, 1), (200_000, 4)])
def test_a_sphere_s_normals_are_off_by_less_than_the_angle_between_cells(count: int, in_a_cell: int) -> None:
    errors = degrees_off(estimated_normals(sphere(count)), sphere(count))

    assert np.median(errors) < spacing_in_degrees(count // in_a_cell)
    assert errors.max() < 8 * spacing_in_degrees(count)


def test_a_torus() -> None:
    points, normals = torus(30_000)

    assert np.percentile(degrees_off(estimated_normals(points), normals), 99) < 5


@pytest.mark.parametrize("count", [6, 100, 70_000])
def test_a_tilted_plane_is_exact(count: int) -> None:
    points = np.random.default_rng(0).random((count, 2)) @ np.array([[2, 2, -1], [-1, 2, 2]])

    assert degrees_off(estimated_normals(points), np.array([2, -1, 2]) / 3).max() < 0.1


def test_a_small_dense_sphere_keeps_its_shape_beside_a_large_sparse_one() -> None:
    large, small = sphere(3000), sphere(20_000)

    found = estimated_normals(np.vstack([100 * large, small / 4 + (150, 0, 0)]))

    assert np.percentile(degrees_off(found[:3000], large), 99) < 3 * spacing_in_degrees(3000)
    assert np.percentile(degrees_off(found[3000:], small), 99) < 3 * spacing_in_degrees(20_000)


def test_the_rings_of_a_lidar_on_the_ground_face_up() -> None:
    down, around = np.meshgrid(np.radians(np.linspace(3, 25, 32)), np.linspace(0, 2 * np.pi, 1800))
    rays = np.stack([np.cos(down) * np.cos(around), np.cos(down) * np.sin(around), -np.sin(down)], axis=-1)
    ranges = 1.8 / np.sin(down) + np.random.default_rng(0).normal(0, 0.02, down.shape)

    errors = degrees_off(estimated_normals((rays * ranges[..., None]).reshape(-1, 3)), np.array([0, 0, 1]))

    assert np.percentile(errors, 90) < 10


def test_noise_as_large_as_the_spacing_is_smoothed() -> None:
    normals = sphere(100_000)
    noise = np.random.default_rng(0).normal(0, np.radians(spacing_in_degrees(100_000)), normals.shape)

    assert np.percentile(degrees_off(estimated_normals(normals + noise), normals), 95) < 10


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1, (5e5, 5e6, 300), np.float64), (200, (5e5, 5e6, 300), np.float32), (1e-20, 0, np.float32)],
)
def test_units_and_origin_do_not_matter(scale: float, offset: tuple[float, ...], dtype: type) -> None:
    found = estimated_normals((sphere(3000) * scale + offset).astype(dtype))

    assert np.percentile(degrees_off(found, sphere(3000)), 99) < 3 * spacing_in_degrees(3000)


def test_outliers_duplicates_and_holes_leave_the_rest_alone() -> None:
    holes, outliers = [[np.nan, 0, 0], [0, np.inf, 0]], [[1e9, 0, 0], [-3e30, 1e4, 5], [0, 0, 700]]
    points = np.vstack([np.tile(sphere(2000), (5, 1)), np.zeros((3000, 3)), outliers, holes])

    found = estimated_normals(points)

    assert np.percentile(degrees_off(found[:10_000], points[:10_000]), 99) < 3 * spacing_in_degrees(2000)
    assert np.isfinite(found).all()
    assert not found[-2:].any()
    np.testing.assert_array_equal(estimated_normals(points), found)


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((0, 3)),
        np.eye(3),
        np.full((50, 3), 7.0),
        np.full((50, 3), np.nan),
        np.outer(np.arange(50), (1, 2, 3)),
        np.outer(np.linspace(0, 1, 50_000), (0.3, -0.5, 0.7)),
    ],
    ids=["none", "three", "coincident", "not finite", "short line", "long line"],
)
def test_points_that_span_no_surface_get_zeros(points: Array) -> None:
    np.testing.assert_array_equal(estimated_normals(points), np.zeros(points.shape))
