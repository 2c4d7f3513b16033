"""Pictures as linear light, and how far one is from another."""

import numpy as np

COVERED = 0.999  # A sum of many samples' weights need not come to exactly 1.


def decoded(color):
    """(H, W, 4) linear light and coverage, of uint8 sRGB and alpha."""
    rgb, alpha = np.split(color / 255, [3], axis=-1)
    return np.dstack([np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4), alpha])


def encoded(light):
    """(H, W, 4) uint8 sRGB and alpha, of linear light that has been multiplied by its coverage."""
    rgb, alpha = np.split(light, [3], axis=-1)
    rgb = (rgb / alpha.clip(1e-6)).clip(0, 1)
    rgb = np.where(rgb <= 0.0031308, 12.92 * rgb, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return np.uint8(255 * np.dstack([rgb, alpha.clip(0, 1)]) + 0.5)


def mean_error(first, second):
    """The mean absolute difference in light, clipped to 1, over the pixels that both cover wholly."""
    covered = (first[..., 3] > COVERED) & (second[..., 3] > COVERED)
    return float(np.abs(first[covered, :3].clip(0, 1) - second[covered, :3].clip(0, 1)).mean())
