"""Rows that the table of outputs lacks, and arrays for any row, to show that code goes by the row alone."""

import numpy as np

from wgpu_lambert.output.table import OUTPUTS, Output

MADE_UP = (
    Output("paint", "color", "uint8", 4, "rgba8unorm"),
    Output("reach", "distance", "float32", 1, "r32float"),
    Output("place", "vector", "float32", 2, "rg32float", span=(0, 1)),
    Output("flow", "vector", "float32", 2, "rg32float", span=(-2, 6)),
    Output("part", "id", "int32", 1, "r32sint", empty=-1),
)
EVERY_ROW = (*OUTPUTS.values(), *MADE_UP)


def add_made_up_rows(monkeypatch):
    for output in MADE_UP:
        monkeypatch.setitem(OUTPUTS, output.name, output)


def random_values(output, shape):
    """Values that a PNG can hold, in steps of 0.001 for a distance, with nothing drawn in column 0."""
    low, high = {
        "color": (0, 256),
        "distance": (1, 60),
        "vector": output.span,
        "quantity": (-40, 900),
        "id": (0, 65535),
        "mask": (1, 2),
    }[output.encoding]
    values = np.random.default_rng(0).uniform(low, high, (*shape, *output.pixel_shape)).astype(output.dtype)
    np.moveaxis(values, len(shape) - 1, 0)[0] = output.empty
    return values
