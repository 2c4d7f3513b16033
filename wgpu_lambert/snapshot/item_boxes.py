"""Where each item lies, over all of a snapshot's views."""

from .._util.arrays import Floats
from .snapshot import Snapshot


def item_boxes(snapshot: Snapshot) -> tuple[Floats, Floats]:
    """Return the (I, 3) least and greatest corners of world boxes, NaN for an item that draws nothing."""
    bounds, translation = snapshot.item_bounds, snapshot.translation
    if snapshot.motion is None:
        return bounds.offsets[0][0] + translation[0], bounds.offsets[1][0] + translation[0]
    low, high = bounds.transformed_boxes(snapshot.items.shape, snapshot.linear)
    return (low + translation).min(axis=0), (high + translation).max(axis=0)
