"""wgpu-lambert, through its public API, but for the one switch that the `ahead` group times."""

from collections import deque
from functools import partial

import numpy as np

import wgpu_lambert as wl

from .. import meshes
from ..work import FOV, LENSES, LINE, POINT_SIZE, SECONDS_PER_STEP, STEPS, TO_LIGHT, view_numbers
from . import OneViewACall, need_cuda

OUTPUTS = ("color", "depth")


def describe(renderer):
    return f"{renderer.info.name} ({renderer.info.backend})"


def load(path, materials=""):
    return wl.load(path, materials=materials) if materials else wl.load(path)


def empty_scene(look):
    if look in ("sky", "occluded"):
        return wl.Scene(ambient=wl.Sky.studio(), occlusion=look == "occluded")
    return wl.Scene().studio() if look == "studio" else wl.Scene()


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        if work.call == "cuda":
            need_cuda()
        if not work.records_ahead:
            from wgpu_lambert._gpu import engine

            engine.MOST_PASSES_AHEAD = 0
        self.renderer = wl.Renderer(rasterizer=work.rasterizer)
        self.device = describe(self.renderer)
        outputs = OUTPUTS if work.depth else "color"
        self.options = {"size": work.size, "outputs": outputs, "antialias": work.antialias}
        self.positions = work.positions()
        if work.bends:
            self.faces = work.mesh().faces
            self.vertices = np.stack([bent.vertices for bent in work.bent_meshes()])
        self.model = self.first_model()
        self.scene = self.new_scene()
        if work.moving == "scenes":
            self.scenes = [self.scene, self.new_scene(first_texture=work.copies)]

    @property
    def remark(self):
        return self.renderer.last_rasterizer if self.work.rasterizer == "auto" else ""

    def first_model(self):
        work = self.work
        if work.as_loaded:
            model = load(work.model_file(), work.materials)
            model.normalize()
            return model
        if work.points:
            return wl.Points(
                *work.point_cloud(), **({"radius": work.radius} if work.radius else {"size": POINT_SIZE})
            )
        vertices, faces, normals, uvs = work.mesh()
        return wl.Mesh(
            vertices, faces, normals=None if work.bends else normals, uvs=uvs if work.textured else None
        )

    def material(self, texture=None):
        cull = "back" if self.work.culled else "none"
        edges = {"edges": "black"} if self.work.edges else {}  # `--against` may name a checkout without them
        return wl.Material(color=(1.0, 1.0, 1.0, self.work.opacity), cull=cull, texture=texture, **edges)

    def new_scene(self, first_texture=0):
        work, scene = self.work, empty_scene(self.work.look)
        if work.as_loaded or work.points:
            scene.add(self.model, scale=meshes.SAMPLE_SIZE if work.as_loaded else 1)
        elif work.moving == "instances":
            self.instances = scene.add_instances(
                self.model, material=self.material(), positions=self.positions[0]
            )
        else:
            self.nodes = [
                scene.add(self.model, material=self.material(work.texture(number)), position=position)
                for number, position in enumerate(self.positions[0], first_texture)
            ]
        if work.line:
            scene.add(wl.Lines(LINE, [(0, 1)]))
        if work.shadows:
            scene.add(wl.Mesh(*meshes.floor()[:2]), material=self.material())
        if work.point_lights:
            for position in work.light_positions():
                scene.add(wl.PointLight(intensity=0.1, range=work.light_range), position=position)
        elif not work.look:
            scene.add(wl.DirectionalLight(direction=-TO_LIGHT, shadows=work.shadows))
        return scene

    def cameras(self, poses):
        pinholes, lens = wl.Camera.from_pose(poses, fov=FOV), self.work.lens
        if lens == "panorama":  # From close by, so that the mesh is about as large in the picture.
            return wl.Camera.panorama(0.4 * pinholes.eyes)
        if not lens:
            return pinholes
        size = self.work.size
        return wl.Camera.from_opencv(
            *pinholes.to_opencv(size), size, distortion=LENSES[lens], fisheye=lens == "fisheye"
        )

    def draw(self, camera, step):
        match self.work.moving:
            case "vertices":
                self.model.vertices = self.vertices[step]
            case "instances":
                self.instances.positions = self.positions[step]
            case "nodes":
                for node, position in zip(self.nodes, self.positions[step], strict=True):
                    node.position = position
            case "mesh":
                self.model = wl.Mesh(self.vertices[step], self.faces)
                self.scene = self.new_scene()
            case "texture":
                self.nodes[0].material = self.material(meshes.texture(64, step))
            case "animation":
                self.scene.pose(step * SECONDS_PER_STEP)
            case "scenes":
                self.scene = self.scenes[step % 2]
        return self.renderer.render(self.scene, camera, **self.options).color

    def prepare(self, count):
        call = self.work.call
        if call == "single":
            return super().prepare(count)
        cameras = self.cameras(self.work.poses(count))
        options = dict(self.options)
        if self.work.moving == "vertices":
            options["per_view"] = {self.nodes[0]: {"vertices": self.vertices[view_numbers(count) % STEPS]}}

        def run():
            if self.work.moving == "animation":  # On the clock, since a peer works its joints out there too.
                options["per_view"] = self.scene.animate(view_numbers(count) % STEPS * SECONDS_PER_STEP)
            if call == "batch":
                return self.renderer.render(self.scene, cameras, **options).color[-1].copy()
            frames = self.renderer.stream(self.scene, cameras, **options)
            if call == "cuda":
                (last,) = deque((frame.to_torch("cuda") for frame in frames), maxlen=1)
                return last["color"][-1].cpu().numpy()
            (last,) = deque(frames, maxlen=1)
            return last.color[-1].copy()

        return run


class FileDrawer:
    def __init__(self, work):
        self.load = partial(load, materials=work.materials)
        self.renderer, self.size = wl.Renderer(), work.size
        self.device = describe(self.renderer)

    def draw(self, scene):
        return self.renderer.render(scene, size=self.size, outputs=OUTPUTS).color


class SceneDrawer:
    def __init__(self, work):
        self.work, self.mesh, self.renderer = work, work.mesh(), wl.Renderer()
        self.camera = wl.Camera.from_pose(work.poses(1)[0], fov=FOV)
        self.device = describe(self.renderer)

    def draw(self):
        scene = empty_scene(self.work.look)
        scene.add(wl.Mesh(self.mesh.vertices, self.mesh.faces, normals=self.mesh.normals))
        return self.renderer.render(scene, self.camera, self.work.size).color


def depth_of_arrays(work):
    """Return a function from vertices and faces to their depth map."""
    renderer, camera = wl.Renderer(), wl.Camera.from_pose(work.poses(1)[0], fov=FOV)
    return lambda *arrays: renderer.render(wl.Mesh(*arrays), camera, work.size, "depth").depth


def one_frame(work):
    drawer = Drawer(work)
    return drawer.renderer.render(drawer.scene, drawer.cameras(work.poses(1)[0]), work.size)


def render_dataset(work, folder, out):
    options = {"format": "webdataset"} if work.shards else {}
    if work.setup:
        options["setup"] = lambda scene, rng: wl.Camera.orbit(scene, work.views, size=work.size)
    report = wl.render_dataset(folder, out, work.views, work.size, OUTPUTS, progress=False, **options)
    if report.failed:
        raise RuntimeError(f"models failed: {report.failed!s:.300}")
