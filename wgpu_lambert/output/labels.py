"""Pixels numbered by the nodes that a user lists."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array, as_array
from .._util.parallel import in_blocks
from ..scene.node import Node
from ..snapshot.hierarchy import Hierarchy


def id_of(node: Node | int, parents: Hierarchy | None, name: str = "node") -> int:
    """Return the id of a node of the scene that has the tree `parents`. An id is returned as it is."""
    if isinstance(node, Node):
        if parents is not None and node._table.scene_token != parents.scene_token:
            raise ValueError(
                f"{name} is not of the scene that was rendered: scene.add copies a scene's nodes"
            )
        return node.id
    if not isinstance(node, int | np.integer):
        raise TypeError(f"{name} must be a node or its id, not {type(node).__name__}")
    return int(node)


def ids_of(nodes: Iterable[Node | int], parents: Hierarchy | None) -> NDArray[np.int64]:
    """Like `id_of`, for a list of nodes or an array of ids."""
    if hasattr(nodes, "ndim"):
        nodes = as_array(nodes).tolist()
    if not isinstance(nodes, Iterable):
        raise TypeError(f"nodes must be a list of nodes or of their ids, not {type(nodes).__name__}")
    return np.array([id_of(node, parents, "one of nodes") for node in nodes], dtype=np.int64)


def labels_of(node_ids: Array, listed: Array, parents: Hierarchy | None) -> NDArray[np.int32]:
    """Return for each of `node_ids` the index in `listed` ids of its nearest listed ancestor, or -1."""
    if parents is None:  # without a tree, every node is a root
        ids = np.unique(node_ids[node_ids >= 0])
        parents = Hierarchy(ids, np.full(len(ids), -1))
    # The last entry is for the background, whose id is -1.
    label_of_id = np.full(int(parents.ids.max(initial=-1)) + 2, -1, dtype=np.int32)
    label_of_id[parents.ids] = parents.labels(listed)
    flat, labels = node_ids.reshape(-1), np.empty(node_ids.size, dtype=np.int32)
    in_blocks(lambda block: label_of_id.take(flat[block], out=labels[block], mode="wrap"), len(flat))
    return labels.reshape(node_ids.shape)
