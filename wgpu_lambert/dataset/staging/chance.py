"""Ranges to draw from, and random numbers that depend on the seed and the model's path alone."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._util.arrays import Floats

type Ranged[Number] = Number | tuple[Number, Number]


def ranged[Number: (int, float)](
    value: Any, name: str, check: Callable[[Any, str], Number]
) -> Ranged[Number]:
    """Return one number, or a pair (least, most), each as `check` returns it."""
    if not isinstance(value, list | tuple) and np.ndim(value) == 0:
        return check(value, name)
    if len(value) != 2:
        raise ValueError(f"{name} must be a number or a range (least, most), not {value!r}")
    least, most = check(value[0], name), check(value[1], name)
    if least > most:
        raise ValueError(f"the range of {name} must start with its least, not run from {least:g} to {most:g}")
    return least, most


def ends[Number: (int, float)](span: Ranged[Number]) -> tuple[Number, Number]:
    """Return the least and the most of a range, or a number twice."""
    return span if isinstance(span, tuple) else (span, span)


@dataclass(frozen=True)
class Chance:
    """The random numbers of one model. Each purpose has its own, so that one option moves no other's."""

    seed: int
    model: str

    def fractions(self, purpose: str, count: int) -> Floats:
        """Return (count,) numbers from 0 to 1. Unlike a generator's, they are the same in every numpy."""
        return np.frombuffer(self._bytes(purpose, 4 * count), "<u4") / 2**32

    def within(self, span: Ranged[float], purpose: str, count: int) -> Floats:
        """Return (count,) numbers, uniform in `span`."""
        least, most = ends(span)
        return least + (most - least) * self.fractions(purpose, count)

    def generator(self) -> np.random.Generator:
        """Return a new generator for `setup`."""
        return np.random.Generator(np.random.PCG64(int.from_bytes(self._bytes("setup", 16))))

    def seed_global_generators(self) -> None:
        """Fix `random` and `numpy.random`, which a `setup` or a library that it calls may draw from."""
        random.seed(self._bytes("random", 16))
        np.random.seed(np.frombuffer(self._bytes("numpy", 16), "<u4"))

    def _bytes(self, purpose: str, count: int) -> bytes:
        text = f"{purpose}{self.seed}/{self.model}"
        return hashlib.shake_128(text.encode("utf-8", "surrogateescape")).digest(count)
