"""Which of a scene's nodes play the parts of a file's animations."""

from dataclasses import dataclass, replace

import numpy as np

from ..._util.arrays import Array, Floats
from .model import AnimatedModel


@dataclass(frozen=True, eq=False, repr=False)
class Cast:
    """One copy of a model in a scene, with m nodes."""

    model: AnimatedModel
    ids: Array
    """(m,) int32 node ids, sorted. They stay here when their nodes are removed."""
    roles: Array
    """(m,): the model's node that each one plays, or -1."""
    factors: Floats
    """(m,): with the (m, 3) `offsets`, how `Scene.normalize` has scaled and moved each one's parent space."""
    offsets: Floats
    posed_by: tuple[str, ...] = ()
    """The clips that last set its nodes."""

    @classmethod
    def of(cls, model: AnimatedModel, ids: Array, roles: Array) -> Cast:
        """Return the cast of a model that has just been loaded."""
        return cls(model, ids, roles, np.ones(len(ids)), np.zeros((len(ids), 3)))

    def normalized(self, root_ids: Array, factor: float, centre: Floats) -> Cast:
        """Return this cast once the scene's roots have been moved by -`centre`, and then scaled."""
        is_root = np.isin(self.ids, root_ids)
        return replace(
            self,
            factors=np.where(is_root, self.factors * factor, self.factors),
            offsets=np.where(is_root[:, None], (self.offsets - centre) * factor, self.offsets),
        )

    def renumbered(self, old_ids: Array, new_ids: Array) -> Cast:
        """Return the cast of a copy, in which the nodes with sorted `old_ids` have `new_ids`."""
        kept = np.isin(self.ids, old_ids)
        ids = new_ids[old_ids.searchsorted(self.ids[kept])]
        return Cast(self.model, ids, self.roles[kept], self.factors[kept], self.offsets[kept], self.posed_by)
