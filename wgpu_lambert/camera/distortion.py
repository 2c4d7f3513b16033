"""How each model of lens bends rays: directions to the plane that K maps to pixels, and back.

Directions are in OpenCV's camera axes. `coefficients` are (..., 12) and broadcast against the points:
k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 for `OPENCV`, and k1 k2 k3 k4 followed by zeros for `FISHEYE`.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array, Floats

PINHOLE, OPENCV, FISHEYE, PANORAMA = range(4)
MODEL_NAMES = ("pinhole", "opencv", "fisheye", "panorama")
COEFFICIENT_COUNT = 12

_WHOLE_LENS = np.dtype((np.void, COEFFICIENT_COUNT * 8))
_FOLD_SEARCH = (512, 32, 32, 32, 32)  # steps in each round, which looks within one step of the last round
_LENSES_AT_ONCE = 256
_MOST_ITERATIONS = 200
_TOLERANCE = 1e-13


class _Terms(NamedTuple):
    """Both of OpenCV's models in one form, with each point of the plane as a complex number x + iy.

    A ray at radius r, along the unit vector u, lands on

        u (r f + 2 r^2 tangential . u) + r^2 (tangential + prism + r^2 second_prism)

    where f = (1 + a1 r^2 + a2 r^4 + ...) / (1 + b1 r^2 + b2 r^4 + ...). The radius is the tangent of the
    ray's angle from the axis, or for a fisheye that angle itself.
    """

    numerator: tuple[Floats, ...]
    denominator: tuple[Floats, ...] = ()
    tangential: Any = 0.0
    prism: Any = 0.0
    second_prism: Any = 0.0

    def radial(self, radius: Floats) -> tuple[Floats, Floats]:
        """Return r f and its derivative."""
        squared = radius * radius
        above, above_slope = _polynomial(self.numerator, squared)
        below, below_slope = _polynomial(self.denominator, squared)
        f = above / below
        return radius * f, f + 2 * squared * (above_slope - f * below_slope) / below

    def shift(self, radius: Floats) -> Array:
        """Return the part of where a ray lands that does not depend on u."""
        return radius**2 * (self.tangential + self.prism + radius**2 * self.second_prism)

    def lean(self, radius: Floats) -> Array:
        """Return the vector whose part along u is what the other terms add to the derivative of r f."""
        return 2 * radius * (3 * self.tangential + self.prism + 2 * radius**2 * self.second_prism)

    def overshoot(self, radius: Floats, target: Array) -> tuple[Floats, Floats, Array]:
        """Return how far past `target` the ray at `radius` that heads for it lands, the derivative, and u.

        Only one u heads for the target at each radius, so undistorting is a search in the radius alone.
        """
        remaining = target - self.shift(radius)
        outward = np.sign(remaining)
        value, slope = self.radial(radius)
        value = value + 2 * radius**2 * _dot(self.tangential, outward) - np.abs(remaining)
        return value, slope + _dot(self.lean(radius), outward), outward


def distorted(model: int, coefficients: Floats, directions: Floats) -> Floats:
    """Return the (..., 2) plane coordinates of (..., 3) directions of any length.

    They are NaN behind a pinhole or an `OPENCV` lens. A panorama's are longitude and latitude, in radians.
    """
    x, y, z = np.moveaxis(np.asarray(directions, np.float64), -1, 0)
    if model == PANORAMA:
        return np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)
    sideways = x + 1j * y
    with np.errstate(all="ignore"):
        radius = (
            np.arctan2(abs(sideways), z) if model == FISHEYE else abs(sideways) / np.where(z > 0, z, np.nan)
        )
        terms, outward = _terms(model, coefficients), np.sign(sideways)
        length = terms.radial(radius)[0] + 2 * radius**2 * _dot(terms.tangential, outward)
        landed = outward * length + terms.shift(radius)
    return np.stack([landed.real, landed.imag], axis=-1)


def undistorted(model: int, coefficients: Floats, plane: Floats) -> Floats:
    """Return the (..., 3) unit directions that land on (..., 2) plane coordinates, or NaN where none does."""
    x, y = np.moveaxis(np.asarray(plane, np.float64), -1, 0)
    reached = reaches(model, coefficients, plane)
    if model == PANORAMA:
        parts = np.cos(y) * np.sin(x), np.sin(y), np.cos(y) * np.cos(x)
    else:
        target = np.where(reached, x + 1j * y, 0)
        radius, outward = _solve(_terms(model, coefficients), target, _widest_radius(model, coefficients))
        angle = radius if model == FISHEYE else np.arctan(radius)
        sideways = outward * np.sin(angle)
        parts = sideways.real, sideways.imag, np.cos(angle)
    return np.where(reached[..., None], np.stack(parts, axis=-1), np.nan)


def reaches(model: int, coefficients: Floats, plane: Floats) -> Array:
    """Return whether a ray within the lens's widest angle lands on each of (..., 2) plane coordinates."""
    x, y = np.moveaxis(np.asarray(plane, np.float64), -1, 0)
    if model == PANORAMA:
        return (abs(x) <= math.pi) & (abs(y) <= math.pi / 2)
    with np.errstate(all="ignore"):
        return _terms(model, coefficients).overshoot(_widest_radius(model, coefficients), x + 1j * y)[0] >= 0


def widest_angle(model: int, coefficients: Floats) -> Floats:
    """Return the (N,) angles from the axis, in radians, up to which lenses of (N, 12) are one to one."""
    if model in (PINHOLE, PANORAMA):
        return np.full(len(coefficients), _whole_angle(model))
    rows = np.ascontiguousarray(coefficients, np.float64).view(_WHOLE_LENS)[:, 0]
    lenses, lens_of_row = np.unique(rows, return_inverse=True)
    angles = np.empty(len(lenses))
    for start in range(0, len(lenses), _LENSES_AT_ONCE):
        block = slice(start, start + _LENSES_AT_ONCE)
        angles[block] = _first_folds(int(model), lenses[block].tobytes())
    return angles[lens_of_row]


def _whole_angle(model: int) -> float:
    return math.pi if model in (FISHEYE, PANORAMA) else math.pi / 2


def _radius_at(model: int, angle: Floats) -> Floats:
    return angle if model == FISHEYE else np.tan(angle)


def _widest_radius(model: int, coefficients: Floats) -> Floats:
    angles = widest_angle(model, np.reshape(coefficients, (-1, COEFFICIENT_COUNT)))
    return _radius_at(model, angles.reshape(np.shape(coefficients)[:-1]))


def _terms(model: int, coefficients: Floats) -> _Terms:
    columns = np.moveaxis(np.asarray(coefficients, np.float64), -1, 0)
    if model != OPENCV:
        return _Terms(tuple(columns[: 4 if model == FISHEYE else 0]))
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = columns
    return _Terms((k1, k2, k3), (k4, k5, k6), p2 + 1j * p1, s1 + 1j * s3, s2 + 1j * s4)


@lru_cache(maxsize=64)
def _first_folds(model: int, lenses: bytes) -> Floats:
    """Return the least angle at which each lens, on some side of its axis, stops moving rays outward."""
    coefficients = np.frombuffer(lenses).reshape(-1, COEFFICIENT_COUNT)
    terms, each = _terms(model, coefficients), np.arange(len(coefficients))
    low, high = np.zeros(len(each)), np.minimum(_whole_angle(model), _first_poles(terms.denominator))
    for steps in _FOLD_SEARCH:
        angles = np.linspace(low, high, steps + 1)
        radius = _radius_at(model, angles)
        with np.errstate(all="ignore"):
            folded = ~(terms.radial(radius)[1] > abs(terms.lean(radius)))
        first = np.where(folded.any(axis=0), folded.argmax(axis=0), steps + 1)
        low, high = angles[np.maximum(first - 1, 0), each], angles[np.minimum(first, steps), each]
    return low


def _first_poles(denominator: tuple[Floats, ...]) -> Any:
    """Return angles just short of where each denominator is first 0, or infinity where it never is."""
    if not np.any(denominator):
        return math.inf
    # As a polynomial in 1 / r^2 it has the leading coefficient 1, whichever of the others are 0.
    companion = np.tile(np.eye(len(denominator), k=-1), (len(denominator[0]), 1, 1))
    companion[:, 0] = -np.transpose(denominator)
    roots = np.linalg.eigvals(companion)
    greatest = np.where(roots.imag == 0, roots.real, 0).max(axis=1, initial=0)
    return np.where(greatest > 0, np.arctan2(1, np.sqrt(greatest)) * (1 - 1e-9), math.inf)


def _solve(terms: _Terms, target: Array, widest: Floats) -> tuple[Floats, Array]:
    """Return the radius and u of the rays that land on `target`, by Newton's method within a bracket."""
    radius = np.minimum(abs(target), widest / 2)
    low, high, last_step = np.zeros_like(radius), widest, widest
    for _ in range(_MOST_ITERATIONS):
        with np.errstate(all="ignore"):
            excess, slope, outward = terms.overshoot(radius, target)
            step = excess / slope
        low, high = np.where(excess < 0, radius, low), np.where(excess < 0, high, radius)
        done = np.fmin(abs(step), high - low) <= _TOLERANCE * radius
        if done.all():
            break
        newton = radius - step
        is_sound = (low < newton) & (newton < high) & (abs(step) < abs(last_step) / 2)
        # The bracket may reach to infinity, so its lower end grows by doubling.
        following = np.where(is_sound, newton, np.minimum((low + high) / 2, 2 * low + 1))
        last_step, radius = following - radius, np.where(done, radius, following)
    return radius, outward


def _polynomial(coefficients: tuple[Floats, ...], x: Floats) -> tuple[Any, Any]:
    """Return 1 + c1 x + c2 x^2 + ... and its derivative."""
    value: Any = 0.0
    slope: Any = 0.0
    for coefficient in (*reversed(coefficients), 1.0):
        value, slope = value * x + coefficient, slope * x + value
    return value, slope


def _dot(a: Any, b: Array) -> Floats:
    return a.real * b.real + a.imag * b.imag
