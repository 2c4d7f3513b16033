"""A sky as the table that wgsl/ambient/sky.wgsl describes."""

import math
import weakref
from functools import cache

import numpy as np

from ..._util.arrays import Array
from ...shading.sky import Sky
from ..shaders.source import constant, float_constant
from .axes import SkyAxes, axes_for

_MIRROR_STEPS, _GLOSSY_STEPS, _ROUGH_STEPS, _LAST_LEVEL, _RESPONSE_STEPS = (
    constant("ambient/sky.wgsl", name)
    for name in ("MIRROR_STEPS", "GLOSSY_STEPS", "ROUGH_STEPS", "LAST_SKY_LEVEL", "RESPONSE_STEPS")
)
_LEAST_ROUGHNESS = float_constant("shading/pbr.wgsl", "LEAST_ROUGHNESS")
_BRIGHTEST = float(np.finfo(np.float16).max)
_RESPONSE_SAMPLES = 256
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class PreparedSky:
    """What is worked out once for an (H, W, 3) equirectangular picture, at any intensity and rotation.

    Its float16 `texels`, times `brightness`, are radiance. `from_above` is the (3,) cosine-weighted mean
    about its up axis.
    """

    def __init__(self, radiance: Array) -> None:
        glossy, solid_angles = _resampled(radiance, _GLOSSY_STEPS)
        self._power = glossy[:, :-1] * solid_angles[:, None, None]
        self._axes: dict[int, SkyAxes] = {}
        levels = [_resampled(radiance, _MIRROR_STEPS)[0], glossy, *_blurred(self._power, solid_angles)]
        self.from_above: Array = levels[-1][0, 0]
        # Half floats have a short range. A power of two brings the sky into it, and rounds nothing.
        self.brightness = 2.0 ** math.ceil(math.log2(max(float(levels[-1].max()), 1e-30)))
        self.texels, end = np.zeros((sum(map(len, levels)), levels[0].shape[1], 4), np.float16), 0
        for level in levels:
            rows, columns, _ = level.shape
            self.texels[end : (end := end + rows), :columns, :3] = (level / self.brightness).clip(
                0, _BRIGHTEST
            )
        self.texels[-rows:, columns:][: _RESPONSE_STEPS + 1, : _RESPONSE_STEPS + 1, :3] = _lobe_responses()

    def axes(self, count: int) -> SkyAxes:
        """Return its light, gathered at the ends of so many axes."""
        if count not in self._axes:
            self._axes[count] = axes_for(self._power, count)
        return self._axes[count]


_prepared: dict[int, PreparedSky] = {}


def prepared(sky: Sky) -> PreparedSky:
    """Return a sky's tables, which are kept for as long as its picture is."""
    if (key := id(sky.radiance)) not in _prepared:
        _prepared[key] = PreparedSky(sky.radiance)
        weakref.finalize(sky.radiance, _prepared.pop, key, None)
    return _prepared[key]


def _resampled(radiance: Array, steps: int) -> tuple[Array, Array]:
    """Return a panorama of so many `steps` from pole to pole, and each row's solid angle.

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
    weights: Array = np.bincount(
        np.append(cells, cells + pixels), np.append(areas * (1 - share), areas * share)
    )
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
    """Return what `lobe_response` reads, by roughness and by the root of n.v."""
    steps: Array = np.linspace(0, 1, _RESPONSE_STEPS + 1, dtype=np.float32)
    alpha: Array = np.maximum(steps, _LEAST_ROUGHNESS)[:, None, None] ** 2
    n_dot_v: Array = np.maximum(steps**2, 1e-3)[:, None]
    numbers: Array = np.arange(_RESPONSE_SAMPLES, dtype=np.float32)
    shares: Array = (numbers + 0.5) / _RESPONSE_SAMPLES
    sideways: Array = _sine(n_dot_v) * np.cos(numbers * _GOLDEN_ANGLE)

    # Half vectors are spread as GGX's facets are.
    n_dot_h: Array = ((1 - shares) / (1 - shares + alpha**2 * shares)) ** 0.5
    v_dot_h: Array = (n_dot_v * n_dot_h + sideways * _sine(n_dot_h)).clip(0, 1)
    n_dot_l: Array = (2 * v_dot_h * n_dot_h - n_dot_v).clip(0, 1)
    slant_v: Array = np.hypot(n_dot_v, alpha * _sine(n_dot_v))
    slant_l: Array = np.hypot(n_dot_l, alpha * _sine(n_dot_l))
    masking: Array = n_dot_l * slant_v + n_dot_v * slant_l
    reflected: Array = 2 * n_dot_l * v_dot_h / (n_dot_h * masking)
    grazing: Array = (reflected * (1 - v_dot_h) ** 5).mean(axis=2)

    # For sheen, the lights are spread evenly.
    n_dot_l = shares
    v_dot_l: Array = n_dot_v * n_dot_l + sideways * _sine(n_dot_l)
    n_dot_h = (n_dot_v + n_dot_l) / (2 + 2 * v_dot_l) ** 0.5
    masking = 4 * (n_dot_l + n_dot_v - n_dot_l * n_dot_v)
    sheen: Array = (2 + 1 / alpha) * _sine(n_dot_h) ** (1 / alpha)
    sheen = (sheen * n_dot_l / masking).mean(axis=2)
    return np.dstack([reflected.mean(axis=2) - grazing, grazing, sheen.clip(0, 1)])


def _sine(cosine: Array) -> Array:
    return np.sqrt(np.maximum(1 - cosine * cosine, 0))
