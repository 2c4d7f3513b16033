"""pygfx, offscreen. It returns colour only."""

import numpy as np
import pygfx
from rendercanvas.offscreen import RenderCanvas

from .. import meshes
from ..work import FAR, FOV, NEAR, TO_LIGHT
from . import OneViewACall


def geometry_of(mesh):
    return pygfx.Geometry(
        positions=mesh.vertices, indices=mesh.faces, normals=mesh.normals, texcoords=mesh.uvs
    )


def texture_of(pixels):
    return None if pixels is None else pygfx.Texture(pixels, dim=2, generate_mipmaps=True)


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

        self.geometry = geometry_of(work.mesh())
        self.motion = work.bent_meshes() if work.bends else work.positions()
        self.scene = self.new_scene()
        if work.moving == "scenes":
            self.scenes = [self.scene, self.new_scene(first_texture=work.copies)]
        self.canvas.request_draw(lambda: renderer.render(self.scene, self.camera))

    def material(self, pixels=None):
        side = "front" if self.work.culled else "both"
        return pygfx.MeshPhongMaterial(side=side, specular="#000", map=texture_of(pixels))

    def new_scene(self, first_texture=0):
        work, plain = self.work, self.material()
        if work.moving == "instances":
            self.nodes = [pygfx.InstancedMesh(self.geometry, plain, work.copies)]
        else:
            self.nodes = []
            for number, position in enumerate(work.positions()[0], first_texture):
                material = self.material(work.texture(number)) if work.textured else plain
                self.nodes.append(pygfx.Mesh(self.geometry, material))
                self.nodes[-1].local.position = position
        if work.shadows:
            self.nodes.append(pygfx.Mesh(geometry_of(meshes.floor()), plain))
        for node in self.nodes:
            node.cast_shadow = node.receive_shadow = work.shadows
        return pygfx.Scene().add(*self.nodes, *self.lights(), pygfx.AmbientLight())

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
        if self.work.bends:
            self.geometry.positions.set_data(self.motion[step].vertices)
            self.geometry.normals.set_data(self.motion[step].normals)
        elif self.work.moving == "instances":
            instances = self.nodes[0].instance_buffer
            instances.data["matrix"][:, 3, :3] = self.motion[step]
            instances.update_full()
        elif self.work.moving == "nodes":
            for node, position in zip(self.nodes, self.motion[step], strict=True):
                node.local.position = position
        elif self.work.moving == "texture":
            self.nodes[0].material.map = texture_of(meshes.texture(64, step))
        elif self.work.moving == "scenes":
            self.scene = self.scenes[step % 2]
        self.camera.local.matrix = camera
        return np.asarray(self.canvas.draw())
