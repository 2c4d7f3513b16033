"""wgpu-lambert, through its public API, but for the one switch that the `ahead` group times."""

from collections import deque

import numpy as np

import wgpu_lambert as wl
from wgpu_lambert._gpu import engine

from .. import meshes
from ..work import FOV, STEPS, TO_LIGHT, view_numbers
from . import OneViewACall

OUTPUTS = ("color", "depth")


def describe(renderer):
    return f"{renderer.info.name} ({renderer.info.backend})"


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        if not work.records_ahead:
            engine.MOST_PASSES_AHEAD = 0
        self.renderer = wl.Renderer(rasterizer=work.rasterizer)
        self.device = describe(self.renderer)
        self.options = {"size": work.size, "outputs": OUTPUTS, "antialias": work.antialias}
        self.positions = work.positions()
        self.scene = wl.Scene()
        self.add_lights()

        vertices, faces, normals, uvs = work.mesh()
        if work.moving == "vertices":
            self.vertices = np.stack([bent.vertices for bent in work.bent_meshes()])
            normals = None
        self.mesh = wl.Mesh(vertices, faces, normals=normals, uvs=uvs if work.textured else None)
        material = wl.Material(cull="back", texture=meshes.texture() if work.textured else None)
        if work.moving == "instances":
            self.instances = self.scene.add_instances(
                self.mesh, material=material, positions=self.positions[0]
            )
        else:
            self.nodes = [self.scene.add(self.mesh, material=material) for _ in range(work.copies)]

    @property
    def remark(self):
        return self.renderer.last_rasterizer if self.work.rasterizer == "auto" else ""

    def add_lights(self):
        for position in self.work.light_positions():
            self.scene.add(wl.PointLight(intensity=0.1, range=self.work.light_range), position=position)
        if not self.work.point_lights:
            self.scene.add(wl.DirectionalLight(direction=-TO_LIGHT, shadows=self.work.shadows))

    def cameras(self, poses):
        return wl.Camera.from_pose(poses, fov=FOV)

    def draw(self, camera, step):
        if self.work.moving == "vertices":
            self.mesh.vertices = self.vertices[step]
        elif self.work.moving == "instances":
            self.instances.positions = self.positions[step]
        elif self.work.moving == "nodes":
            for node, position in zip(self.nodes, self.positions[step], strict=True):
                node.position = position
        return self.renderer.render(self.scene, camera, **self.options).color

    def prepare(self, count):
        if not self.work.streamed:
            return super().prepare(count)
        cameras = self.cameras(self.work.poses(count))
        per_view = None
        if self.work.moving == "vertices":
            per_view = {self.nodes[0]: {"vertices": self.vertices[view_numbers(count) % STEPS]}}

        def run():
            frames = self.renderer.stream(self.scene, cameras, per_view=per_view, **self.options)
            (last,) = deque(((frame.color, frame.depth) for frame in frames), maxlen=1)
            return last[0][-1].copy()

        return run


class FileDrawer:
    def __init__(self, work):
        self.renderer, self.size = wl.Renderer(), work.size
        self.device = describe(self.renderer)

    def draw(self, path):
        return self.renderer.render(path, size=self.size, outputs=OUTPUTS).color


def render_dataset(work, folder, out):
    report = wl.render_dataset(folder, out, work.views, work.size, OUTPUTS, progress=False)
    if report.failed:
        raise RuntimeError(f"models failed: {report.failed!s:.300}")
