"""The views of a batch side by side in one picture."""

import math

import numpy as np
lazy from PIL import Image

from .._util.arrays import Array
from .false_color import false_colors
from .table import Output

_MOST_VIEWS = 256
_LONGEST_SIDE = 2048  # in pixels, to which the views are shrunk if there are several


def contact_sheet(output: Output, values: Array) -> Image.Image:
    """Return a batch's output as a grid of views. Of more than 256, evenly spaced ones are shown."""
    count = min(len(values), _MOST_VIEWS)
    if count == 0:
        raise ValueError("this batch has no views to show")
    chosen = np.linspace(0, len(values) - 1, count).round().astype(int)
    views = [Image.fromarray(view) for view in false_colors(output, values[chosen])]
    columns = math.ceil(math.sqrt(count))
    shrink = math.ceil(columns * max(views[0].size) / _LONGEST_SIDE) if count > 1 else 1
    views = [view.reduce(shrink) for view in views]
    width, height = views[0].size
    sheet = Image.new(views[0].mode, (columns * width, math.ceil(count / columns) * height))
    for index, view in enumerate(views):
        sheet.paste(view, (index % columns * width, index // columns * height))
    return sheet
