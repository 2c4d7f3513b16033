"""One module a renderer, each with a class `Drawer(work)` and whichever other tasks it can do.

A `Drawer` has a `device` string and `prepare(count)`. That does all that may be done ahead for
`count` views, and returns the function to time, which draws them into host memory and returns the
last as (H, W, 4) uint8, top row first, on a transparent background.

A `FileDrawer` has `load(path)`, and `draw(what_was_loaded)`, which returns such a picture.

A `SceneDrawer` has `draw()`, which makes a new scene of the arrays and returns its first picture.
A path tracer's takes the samples a pixel, and returns linear light.
"""

import sys
from itertools import cycle

from ..work import STEPS

SKIPPED = "skipped: "  # Starts the last words of a measurement that this machine cannot make.


def need_cuda():
    import torch

    if not torch.cuda.is_available():
        sys.exit(f"{SKIPPED}torch finds no CUDA device")


class OneViewACall:
    """A drawer that defines `draw(camera, step)`, and `cameras(poses)` if it wants other than poses."""

    def __init__(self, work):
        self.work = work
        self.steps = cycle(range(STEPS))  # Goes on from run to run, so that every view has news.

    def cameras(self, poses):
        return poses

    def prepare(self, count):
        cameras = list(self.cameras(self.work.poses(count)))

        def run():
            for camera in cameras:
                color = self.draw(camera, next(self.steps))
            return color

        return run
