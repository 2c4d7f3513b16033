"""Meshes that are worked through in blocks and on threads, and the short cuts that clear most meshes."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import sheet
from wgpu_lambert._util import parallel, threads
from wgpu_lambert._util.arrays import extent
from wgpu_lambert.geometry.derived.doubled import doubled_faces, may_be_doubled
from wgpu_lambert.geometry.derived.welding import welded


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(parallel, "_BLOCK", 300)
    monkeypatch.setattr(threads, "_cores", lambda: 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_soup", [False, True])
def test_a_roof_has_the_normals_of_its_two_slopes(dtype, is_soup):
    vertices, faces = sheet(64)
    vertices[:, 2] = -0.75 * np.abs(vertices[:, 0])
    if is_soup:
        vertices, faces = vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)

    shape = wl.Mesh(vertices.astype(dtype), faces).shape

    sides = np.sign(vertices[faces, 0].sum(axis=1))
    expected = np.column_stack([0.6 * sides, 0 * sides, 0 * sides + 0.8])
    np.testing.assert_allclose(shape.normals[shape.layout.indices], expected[:, None].repeat(3, 1), atol=1e-6)
    assert shape.box.tolist() == [[-1, -1, -0.75], [1, 1, 0]]
    assert shape.layout.topology.surface.area == pytest.approx(4 * 1.25)


def test_a_bad_index_is_found_in_any_block():
    vertices, faces = sheet(64)
    faces[-2, 1] = len(vertices)

    with pytest.raises(ValueError, match=rf"index {len(vertices)}, .*\[{len(faces) - 2}, 1\]"):
        wl.Mesh(vertices, faces)


@pytest.mark.parametrize("count", [1, 255, 256, 513, 5000])
def test_the_extent_is_the_least_and_greatest_of_each_axis(count):
    points = np.random.default_rng(count).normal(size=(count, 3))

    np.testing.assert_array_equal(extent(points), [points.min(axis=0), points.max(axis=0)])
    points[count // 2, 1] = np.nan
    assert np.isnan(extent(points)).tolist() == [[False, True, False]] * 2


@pytest.mark.parametrize("copies", [0, 5, 4000])
@pytest.mark.parametrize("stray", [1.0, 1e30, np.inf])
def test_vertices_weld_to_the_first_at_their_position(copies, stray):
    rng = np.random.default_rng(copies)
    points = rng.normal(size=(3000, 3))
    points[0, 0], points[1:, 1] = stray, 0
    points = rng.permutation(np.concatenate([points, points[rng.integers(0, 3000, copies)]]))
    _, first, inverse = np.unique(points, axis=0, return_index=True, return_inverse=True)
    points[:, 1] += rng.uniform(-1e-17, 1e-17, len(points)) * (
        points[:, 1] == 0
    )  # as sin(2 pi) differs from 0

    np.testing.assert_array_equal(welded(points), first[inverse.ravel()])


def test_a_crumpled_sheet_is_cleared_by_its_folds_unless_a_face_is_doubled():
    vertices, faces = sheet(30)
    rng = np.random.default_rng(0)
    vertices[rng.integers(0, len(vertices), 40)] += rng.normal(0, 0.1, (40, 3))
    folds = wl.Mesh(vertices, faces).shape.layout.topology.smoothing.folds
    assert len(folds.opposed) > 20
    assert not doubled_faces(vertices, faces.astype(np.int32))[0].any()

    assert not may_be_doubled(folds)
    for face in faces[::97]:
        assert may_be_doubled(wl.Mesh(vertices, [*faces, face[::-1]]).shape.layout.topology.smoothing.folds)
