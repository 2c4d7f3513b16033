"""pygfx, offscreen. It returns colour only."""

import numpy as np
import pygfx
from rendercanvas.offscreen import RenderCanvas

from .. import meshes
from ..work import FAR, FOV, NEAR, TO_LIGHT
from . import OneViewACall


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        self.canvas = RenderCanvas(size=work.size)
        # Anti-aliasing is its cheap filter over the picture, without its default supersampling.
        renderer = pygfx.WgpuRenderer(
            self.canvas, pixel_ratio=1, ppaa="default" if work.antialias else "none"
        )
        self.device = renderer.device.adapter.summary
        self.camera = pygfx.PerspectiveCamera(FOV, depth_range=(NEAR, FAR))

        mesh = work.mesh()
        self.geometry = pygfx.Geometry(
            positions=mesh.vertices, indices=mesh.faces, normals=mesh.normals, texcoords=mesh.uvs
        )
        texture = pygfx.Texture(meshes.texture(), dim=2, generate_mipmaps=True) if work.textured else None
        material = pygfx.MeshPhongMaterial(side="front", specular="#000", map=texture)
        if work.moving == "instances":
            self.nodes = [pygfx.InstancedMesh(self.geometry, material, work.copies)]
        else:
            self.nodes = [pygfx.Mesh(self.geometry, material) for _ in range(work.copies)]
        for node in self.nodes:
            node.cast_shadow = node.receive_shadow = work.shadows
        self.motion = work.bent_meshes() if work.moving == "vertices" else work.positions()

        scene = pygfx.Scene().add(*self.nodes, *self.lights(), pygfx.AmbientLight())
        self.canvas.request_draw(lambda: renderer.render(scene, self.camera))

    def lights(self):
        for position in self.work.light_positions():
            light = pygfx.PointLight(intensity=0.3, decay=2, distance=self.work.light_range or 0)
            light.local.position = position
            yield light
        if not self.work.point_lights:
            light = pygfx.DirectionalLight(cast_shadow=self.work.shadows)
            light.local.position = 5 * TO_LIGHT
            light.shadow.camera.width = light.shadow.camera.height = 6
            yield light

    def draw(self, camera, step):
        if self.work.moving == "vertices":
            self.geometry.positions.set_data(self.motion[step].vertices)
            self.geometry.normals.set_data(self.motion[step].normals)
        elif self.work.moving == "instances":
            instances = self.nodes[0].instance_buffer
            instances.data["matrix"][:, 3, :3] = self.motion[step]
            instances.update_full()
        elif self.work.moving == "nodes":
            for node, position in zip(self.nodes, self.motion[step], strict=True):
                node.local.position = position
        self.camera.local.matrix = camera
        return np.asarray(self.canvas.draw())
