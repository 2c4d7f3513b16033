"""Ground truth from wgpu-lambert, and what it is measured against: the link to the host, and numpy.

Each class has `prepare(count)`, as a `Drawer` does, but what that times returns an array to compare.
"""

from collections import deque
from dataclasses import replace

import numpy as np
import wgpu

import wgpu_lambert as wl

from ..work import FOV
from .lambert import describe

_LINK_BYTES = 128 << 20  # at a time, as in a stream


class Outputs:
    """A stream of one output or attribute."""

    def __init__(self, work):
        self.work, self.renderer, self.scene = work, wl.Renderer(), wl.Scene()
        self.device, self.mesh, self.features = describe(self.renderer), work.mesh(), work.features()
        self.scene.add(wl.Mesh(*self.mesh[:2], attributes={"features": self.features}))

    def stream(self, cameras, outputs):
        return self.renderer.stream(self.scene, cameras, self.work.size, outputs)

    def prepare(self, count):
        cameras, name = wl.Camera.from_pose(self.work.poses(count), fov=FOV), self.work.output
        return lambda: deque(self.stream(cameras, name), maxlen=1)[0][name][-1]


class ByNumpy(Outputs):
    """An attribute put together on the host, in float32 and at the covered pixels alone."""

    def gathered(self, frame):
        covered = frame.face_id >= 0
        corners, weights = self.mesh.faces[frame.face_id[covered]], frame.barycentric[covered]
        if self.work.channels:
            picture = np.zeros((*covered.shape, self.work.channels), np.float32)
            picture[covered] = (weights[:, None] @ self.features[corners])[:, 0]
        else:
            picture = np.full(covered.shape, -1, np.int32)
            picture[covered] = self.features[corners[np.arange(len(corners)), weights.argmax(axis=1)]]
        return picture

    def prepare(self, count):
        cameras = wl.Camera.from_pose(self.work.poses(count), fov=FOV)

        def run():
            batches = self.stream(cameras, ("face_id", "barycentric"))
            return deque((self.gathered(frame) for batch in batches for frame in batch), maxlen=1)[0]

        return run


class Link(Outputs):
    """Nothing but copies of as many bytes as the output has, from the device to the host's memory."""

    def __init__(self, work):
        super().__init__(work)
        self.bytes, gpu, usage = super().prepare(1)().nbytes, self.renderer.device, wgpu.BufferUsage
        self.source = gpu.create_buffer(size=_LINK_BYTES, usage=usage.COPY_SRC)
        self.target = gpu.create_buffer(size=_LINK_BYTES, usage=usage.COPY_DST | usage.MAP_READ)

    def prepare(self, count):
        gpu, total = self.renderer.device, count * self.bytes

        def run():
            encoder = gpu.create_command_encoder()
            for start in range(0, total, _LINK_BYTES):
                encoder.copy_buffer_to_buffer(self.source, 0, self.target, 0, min(_LINK_BYTES, total - start))
            gpu.queue.submit([encoder.finish()])
            self.target.map_sync(wgpu.MapMode.READ)
            self.target.unmap()

        return run


class Counter:
    """`wl.visibility` of every object in a pile, for all the views in one call, or in a call each."""

    def __init__(self, work):
        self.work, self.renderer, self.scene = work, wl.Renderer(), wl.Scene()
        self.device, mesh = describe(self.renderer), wl.Mesh(*replace(work, copies=1).mesh()[:2])
        self.nodes = [self.scene.add(mesh, matrix=matrix) for matrix in work.clutter()]

    def prepare(self, count):
        work = self.work
        cameras = wl.Camera.from_pose(work.poses(count), fov=FOV)
        calls = list(cameras) if work.call == "single" else [cameras]

        def run():
            for camera in calls:
                found = self.renderer.visibility(self.scene, camera, self.nodes, work.size)
            return np.stack([found.pixels[-1], found.visible_pixels[-1]])

        return run
