"""What it means for two pictures to agree."""

import numpy as np

from tests.support.raycaster import cast
from tests.support.staging import OUTPUTS

# Rasterisers snap vertices to 1/256 of a pixel, so nothing may be further than this from its place.
SNAP = 0.02


def assert_rgb(color, expected, tolerance=1):
    """Check the first three channels against 0..255 values, which broadcast."""
    rgb = np.asarray(color)[..., :3].astype(float)
    assert rgb.size
    np.testing.assert_allclose(rgb, np.broadcast_to(expected, rgb.shape), rtol=0, atol=tolerance)


def assert_identical(frame, other, outputs=OUTPUTS):
    for name in outputs:
        np.testing.assert_array_equal(getattr(frame, name), getattr(other, name), err_msg=name, strict=True)


def assert_alike(frame, other, depth_scale=1.0):
    """Check that two frames of all outputs differ by rounding alone, which may move a rare edge pixel."""
    assert frame.mask.any()
    same = (frame.mask == other.mask) & (frame.face_id == other.face_id)
    assert (~same).sum() <= max(1, 0.003 * same.size)
    assert_rgb(frame.color[same], other.color[same][:, :3])
    np.testing.assert_allclose(frame.depth[same], other.depth[same] * depth_scale, rtol=1e-3)
    np.testing.assert_allclose(frame.normal[same], other.normal[same], atol=5e-3)


def assert_matches_ray_caster(frame, scene, camera, shadow_blur=0.0):
    """Check every output at each pixel that is away from an edge.

    A value must lie among those that the ray caster finds within SNAP of the pixel's centre, or for
    colour within `shadow_blur` pixels, since the renderer filters its shadows.
    """
    size = frame.mask.shape[::-1]
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    centre = cast(scene, camera, size)
    close = [centre, *(cast(scene, camera, size, SNAP * corner) for corner in corners)]
    blurred = [cast(scene, camera, size, shadow_blur * corner) for corner in corners if shadow_blur]
    clear = np.all([(c.node_id == centre.node_id) & (c.face_id == centre.face_id) for c in close], axis=0)
    assert (clear & centre.mask).sum() > 0.5 * centre.mask.sum(), "the view must show something to compare"

    for name in ("mask", "node_id", "face_id"):
        np.testing.assert_array_equal(getattr(frame, name)[clear], getattr(centre, name)[clear], err_msg=name)
    of_length = 1e-4 * np.abs(centre.depth[clear]) + 1e-5
    checks = [("depth", close, of_length), ("normal", close, 2e-3), ("color", close + blurred, 1.5)]
    if_drawn = [
        ("distance", close, of_length),
        ("position", close, of_length[:, None]),
        ("barycentric", close, 2e-4),
    ]
    for name, samples, tolerance in checks + [each for each in if_drawn if each[0] in frame.outputs]:
        found = getattr(frame, name)[clear].astype(float)
        values = np.array([getattr(sample, name)[clear] for sample in samples])
        error = found - found.clip(values.min(axis=0), values.max(axis=0))
        wrong = ~(np.abs(error) <= tolerance).reshape(len(found), -1).all(axis=1)
        places = np.argwhere(clear)[wrong].tolist()
        assert not places, f"{name} is off by up to {np.abs(error).max():.4g} in {len(places)} pixels"


def distances_to_segments(places, ends):
    """From (..., 2) places to the nearest of (S, 2, 2) segments."""
    offsets, along = places[..., None, :] - ends[:, 0], ends[:, 1] - ends[:, 0]
    share = np.clip((offsets * along).sum(-1) / (along * along).sum(-1), 0, 1)
    return np.linalg.norm(offsets - share[..., None] * along, axis=-1).min(axis=-1)
