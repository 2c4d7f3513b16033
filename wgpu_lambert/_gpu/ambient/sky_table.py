"""A sky as the table that wgsl/ambient/sky.wgsl describes."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ...shading.sky import direction_at
from ..shaders.source import constant, float_constant

_MIRROR_STEPS, _GLOSSY_STEPS, _ROUGH_STEPS, _LAST_LEVEL, _RESPONSE_STEPS = (
    constant("ambient/sky.wgsl", name)
    for name in ("MIRROR_STEPS", "GLOSSY_STEPS", "ROUGH_STEPS", "LAST_SKY_LEVEL", "RESPONSE_STEPS")
)
_LEAST_ROUGHNESS = float_constant("shading/pbr.wgsl", "LEAST_ROUGHNESS")
_BRIGHTEST = float(np.finfo(np.float16).max)
_RESPONSE_SAMPLES = 256


class SkyTable(NamedTuple):
    """(H, W, 4) float16 `texels`, which times `brightness` are radiance.

    The sky is also gathered into patches: (P, 3) `directions`, in its own axes, with (P, 3) `power`.
    `from_above` is the (3,) cosine-weighted mean about its up axis.
    """

    texels: Array
    brightness: float
    directions: Floats
    power: Array
    from_above: Array


def sky_table(radiance: Array) -> SkyTable:
    """Return the table of an (H, W, 3) equirectangular picture."""
    glossy, solid_angles = _resampled(radiance, _GLOSSY_STEPS)
    power = glossy[:, :-1] * solid_angles[:, None, None]
    levels = [_resampled(radiance, _MIRROR_STEPS)[0], glossy, *_blurred(power, solid_angles)]
    # Half floats have a short range. A power of two brings the sky into it, and rounds nothing.
    brightness = 2.0 ** np.ceil(np.log2(max(levels[-1].max(), 1e-30)))
    texels, row = np.zeros((sum(map(len, levels)), levels[0].shape[1], 4), np.float16), 0
    for level in levels:
        texels[row : (row := row + len(level)), : level.shape[1], :3] = np.minimum(
            level / brightness, _BRIGHTEST
        )
    rows, columns, _ = levels[-1].shape
    texels[-rows:, columns:][: _RESPONSE_STEPS + 1, : _RESPONSE_STEPS + 1, :3] = _lobe_responses()
    down, across = np.ogrid[: _GLOSSY_STEPS + 1, : 2 * _GLOSSY_STEPS]
    directions = direction_at(-np.pi * across / _GLOSSY_STEPS, np.pi * (0.5 - down / _GLOSSY_STEPS))
    return SkyTable(texels, brightness, directions.reshape(-1, 3), power.reshape(-1, 3), levels[-1][0, 0])


def _resampled(radiance: Array, steps: int) -> tuple[Array, Array]:
    """Return a panorama with texels so many `steps` apart from pole to pole, and the solid angle of each row's.

    Each texel is a mean under a tent, which keeps both the power and the place of a small sun.
    """
    height, width, _ = radiance.shape
    down, across = _tents(height, steps, is_ring=False), _tents(width, 2 * steps, is_ring=True)
    solid_angles = down.sum(axis=1)
    rows = ((down / solid_angles[:, None]) @ radiance.reshape(height, -1)).reshape(steps + 1, width, 3)
    texels = (across / across.sum(axis=1, keepdims=True)) @ rows.swapaxes(0, 1).reshape(width, -1)
    texels = texels.reshape(-1, steps + 1, 3).swapaxes(0, 1)
    texels[[0, -1]] = texels[[0, -1], :-1].mean(axis=1, keepdims=True)
    return texels, solid_angles


def _tents(pixels: int, steps: int, is_ring: bool) -> Array:
    """Return (steps + 1, pixels) weights: the area of each pixel that lies under each texel's tent."""
    parts = -(-4 * steps // pixels)  # of each pixel, so that a tent has several
    places = (np.arange(pixels * parts) + 0.5) / (pixels * parts)
    areas = np.ones(len(places)) if is_ring else np.sin(np.pi * places)
    before, share = np.divmod(places * steps, 1)
    cells = before.astype(np.intp) * pixels + np.arange(len(places)) // parts
    weights = np.bincount(np.append(cells, cells + pixels), np.append(areas * (1 - share), areas * share))
    weights = weights.reshape(steps + 1, pixels).astype(np.float32)
    if is_ring:
        weights[0] = weights[-1] = weights[0] + weights[-1]
    return weights


def _blurred(power: Array, solid_angles: Array) -> list[Array]:
    """Return the rough panoramas. A lobe is the same all along a row, so a Fourier transform sums it."""
    rows, columns, _ = power.shape
    step = (rows - 1) // _ROUGH_STEPS
    polar = np.linspace(0, np.pi, rows, dtype=np.float32)
    turns = np.linspace(0, np.pi, columns // 2 + 1, dtype=np.float32)  # a lobe's other half mirrors this one
    cosines = np.outer(np.sin(polar[::step]), np.sin(polar))[..., None] * np.cos(turns)
    cosines = (cosines + np.outer(np.cos(polar[::step]), np.cos(polar))[..., None]).clip(0, 1)
    waves = np.cos(np.outer(turns, np.arange(len(turns), dtype=np.float32)))
    waves[1:-1] *= 2
    spectrum = np.ascontiguousarray(np.fft.rfft(power, axis=1).swapaxes(0, 1)).view(np.float32)
    levels = []
    for level in range(2, _LAST_LEVEL + 1):
        a2 = (level / _LAST_LEVEL) ** 4
        lobes = (cosines / ((1 + cosines) * ((a2 - 1) / 2) + 1) ** 2).reshape(-1, len(turns))
        lobes = (waves.T @ lobes.T).reshape(len(turns), -1, rows)
        sums = np.fft.irfft((lobes @ spectrum).view(np.complex64), axis=0)[::step].swapaxes(0, 1)
        means = np.maximum(sums, 0) / (lobes[0] @ solid_angles)[:, None, None]
        levels.append(np.concatenate([means, means[:, :1]], axis=1))
    return levels


@cache
def _lobe_responses() -> Array:
    """Return what `lobe_response` reads, by roughness and by the root of n.v, by summing over half vectors."""
    steps = np.linspace(0, 1, _RESPONSE_STEPS + 1, dtype=np.float32)
    alpha, n_dot_v = (
        np.maximum(steps, _LEAST_ROUGHNESS)[:, None, None] ** 2,
        np.maximum(steps**2, 1e-3)[:, None],
    )
    numbers = np.arange(_RESPONSE_SAMPLES, dtype=np.float32)
    shares, turns = (numbers + 0.5) / _RESPONSE_SAMPLES, np.cos(numbers * 2.3999632)
    sideways = np.sqrt(1 - n_dot_v**2) * turns

    # Half vectors are spread as GGX's facets are.
    n_dot_h = np.sqrt((1 - shares) / (1 - shares + alpha**2 * shares))
    v_dot_h = np.maximum(n_dot_v * n_dot_h + sideways * np.sqrt(1 - n_dot_h**2), 0)
    n_dot_l = np.maximum(2 * v_dot_h * n_dot_h - n_dot_v, 0)
    slant_v, slant_l = (np.sqrt(each**2 * (1 - alpha**2) + alpha**2) for each in (n_dot_v, n_dot_l))
    reflected = 2 * n_dot_l * v_dot_h / (n_dot_h * (n_dot_l * slant_v + n_dot_v * slant_l))
    grazing = (reflected * (1 - v_dot_h) ** 5).mean(axis=2)

    # For sheen, the lights are spread evenly.
    n_dot_l = shares
    v_dot_l = n_dot_v * n_dot_l + sideways * np.sqrt(1 - n_dot_l**2)
    sine_squared = np.maximum(1 - (n_dot_v + n_dot_l) ** 2 / (2 + 2 * v_dot_l), 1e-12)
    sheen = (
        (2 + 1 / alpha)
        * sine_squared ** (0.5 / alpha)
        * n_dot_l
        / (4 * (n_dot_l + n_dot_v - n_dot_l * n_dot_v))
    )
    return np.dstack([reflected.mean(axis=2) - grazing, grazing, np.minimum(sheen.mean(axis=2), 1)])
