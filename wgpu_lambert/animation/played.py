"""Arrays with a row for each moment of an animation, which are worked out only if they are read."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._util.arrays import Array, Floats


@dataclass(frozen=True, eq=False, repr=False)
class Played(ABC):
    """It stands for the array that `np.asarray` gives. A slice or a list of its rows stays unevaluated."""

    views: Array
    """(N,): its rows' indices among the times that were played."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """That of the array."""

    @abstractmethod
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array: ...

    @property
    def size(self) -> int:
        """The number of values in the array."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) or (views := self.views[index]).ndim > 1:
            return np.asarray(self)[index]
        part = replace(self, views=views.reshape(-1))
        return part if views.ndim else np.asarray(part)[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: an array of shape {self.shape}>"


@dataclass(frozen=True, eq=False, repr=False)
class PlayedMatrices(Played):
    """A node's (N, 4, 4) matrices. Most joints carry nothing but a skin, so theirs are never read."""

    source: Callable[[Array], Floats]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.views), 4, 4

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.source(self.views), dtype)
