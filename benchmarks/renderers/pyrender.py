"""pyrender, with trimesh to read files. It always draws 4 samples a pixel, and at most 4 point lights."""

import json
import multiprocessing
import os
import sys
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import trimesh
from PIL import Image

from .. import meshes
from ..work import FAR, FOV, NEAR, TO_LIGHT, poses_toward_origin
from . import OneViewACall

# What pyrender needs to be imported with no display, and to run on numpy 2.
os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
sys.modules["pyrender.viewer"] = SimpleNamespace(Viewer=None)
np.infty = np.inf

import pyrender  # noqa: E402
from OpenGL import GL  # noqa: E402

MAPS = [f"{kind}Texture" for kind in ("baseColor", "metallicRoughness", "normal", "occlusion", "emissive")]


def load(path):
    # trimesh's merging of vertices is slow, and only STL needs it to be shaded smoothly.
    model = trimesh.load_scene(path, process=path.suffix == ".stl")
    for material in (getattr(mesh.visual, "material", None) for mesh in model.geometry.values()):
        if isinstance(material, trimesh.visual.material.PBRMaterial):
            for name in MAPS:
                if (image := getattr(material, name)) and image.mode not in ("RGB", "RGBA"):
                    setattr(material, name, image.convert("RGBA"))  # pyrender refuses some others.
    return model


class Stage:
    """A renderer, and a scene that has a camera and a light."""

    multisampled = True

    def __init__(self, work):
        self.renderer = pyrender.OffscreenRenderer(*work.size)
        self.device = GL.glGetString(GL.GL_RENDERER).decode()
        self.flags = pyrender.RenderFlags.RGBA | pyrender.RenderFlags.SHADOWS_DIRECTIONAL * work.shadows
        self.flags |= pyrender.RenderFlags.SKIP_CULL_FACES * (not work.culled)
        self.scene = pyrender.Scene(bg_color=np.zeros(4), ambient_light=np.full(3, 0.1))
        self.scene.add(pyrender.DirectionalLight(intensity=3), pose=poses_toward_origin(TO_LIGHT[None])[0])
        self.camera = self.scene.add(pyrender.PerspectiveCamera(np.radians(FOV), NEAR, FAR))

    def show(self, placed_meshes):
        for node in list(self.scene.mesh_nodes):
            self.scene.remove_node(node)
        for mesh, pose in placed_meshes:
            self.scene.add(mesh, pose=pose)

    def show_model(self, model):
        """Put a trimesh scene at the origin, at the size of the other models."""
        low, high = model.bounds
        scale = meshes.SAMPLE_SIZE / (high - low).max()
        framed = trimesh.transformations.scale_and_translate(scale, -scale * (low + high) / 2)
        converted = {name: pyrender.Mesh.from_trimesh(mesh) for name, mesh in model.geometry.items()}
        placed = [(name, framed @ pose) for pose, name in map(model.graph.get, model.graph.nodes_geometry)]
        self.show((converted[name], pose) for name, pose in placed)
        return [(model.geometry[name], pose) for name, pose in placed]

    def render(self, pose):
        self.scene.set_pose(self.camera, pose)
        return self.renderer.render(self.scene, self.flags)


class Drawer(OneViewACall, Stage):
    def __init__(self, work):
        OneViewACall.__init__(self, work)
        Stage.__init__(self, work)
        if work.as_loaded:
            self.show_model(load(work.model_file()))
            return
        self.material = pyrender.MetallicRoughnessMaterial(
            metallicFactor=0.0, baseColorTexture=work.texture()
        )
        mesh = self.convert(work.mesh())
        self.nodes = [self.scene.add(mesh) for _ in range(work.copies)]
        if work.shadows:
            self.scene.add(self.convert(meshes.floor()))
        self.motion = work.bent_meshes() if work.bends else work.positions()

    def convert(self, mesh):
        uvs = mesh.uvs if self.work.textured else None
        return pyrender.Mesh(
            [
                pyrender.Primitive(
                    mesh.vertices, mesh.normals, None, uvs, indices=mesh.faces, material=self.material
                )
            ]
        )

    def draw(self, camera, step):
        if self.work.bends:  # A mesh that has been drawn cannot be changed.
            self.scene.remove_node(self.nodes[0])
            self.nodes = [self.scene.add(self.convert(self.motion[step]))]
        elif self.work.moving == "nodes":
            for node, position in zip(self.nodes, self.motion[step], strict=True):
                node.translation = position
        return self.render(camera)[0]


class Counter(OneViewACall, Stage):
    """BOP's counts and boxes: one picture of ids, and a depth map of each object on nine times the pixels."""

    def __init__(self, work):
        OneViewACall.__init__(self, work)
        Stage.__init__(self, work)
        self.wide = pyrender.OffscreenRenderer(3 * work.width, 3 * work.height)
        vertices, faces, *_ = replace(work, copies=1).mesh()
        # A mesh belongs to one renderer.
        mesh, alone = (pyrender.Mesh([pyrender.Primitive(vertices, indices=faces)]) for _ in range(2))
        self.colors = {
            self.scene.add(mesh, pose=pose): (nth + 1, 0, 0) for nth, pose in enumerate(work.clutter())
        }
        self.solo = pyrender.Scene()
        self.object = self.solo.add(alone)
        wide_fov = 2 * np.arctan(3 * np.tan(np.radians(FOV) / 2))
        self.wide_camera = self.solo.add(pyrender.PerspectiveCamera(wide_fov, NEAR, FAR))

    def draw(self, camera, step):
        self.scene.set_pose(self.camera, camera)
        self.solo.set_pose(self.wide_camera, camera)
        ids = self.renderer.render(self.scene, pyrender.RenderFlags.SEG, self.colors)[0][..., 0]
        counts = []
        for nth, pose in enumerate(self.work.clutter()):
            self.solo.set_pose(self.object, pose)
            masks = self.wide.render(self.solo, pyrender.RenderFlags.DEPTH_ONLY) > 0, ids == nth + 1
            self.boxes = [
                np.flatnonzero(mask.any(axis=axis))[[0, -1]]
                for mask in masks
                for axis in (0, 1)
                if mask.any()
            ]
            counts.append([np.count_nonzero(mask) for mask in masks])
        return np.transpose(counts)


class FileDrawer(Stage):
    load = staticmethod(load)

    def __init__(self, work):
        super().__init__(work)
        (self.pose,) = work.poses(1)

    def draw(self, model):
        self.show_model(model)
        return self.render(self.pose)[0]


stage_of_this_process = cache(Stage)


def ring_around(points, views):
    """The cameras of wgpu-lambert's datasets: 20 degrees up, and as near as every view holds all points."""
    turns, tilt = np.linspace(0, 2 * np.pi, views, endpoint=False), np.radians(20)
    poses = poses_toward_origin(
        np.stack([np.sin(turns), np.full(views, np.tan(tilt)), np.cos(turns)], axis=1)
    )
    x, y, z = poses[:, :3, :3].transpose(2, 0, 1) @ points.T
    distance = (z + np.maximum(np.abs(x), np.abs(y)) / (0.92 * np.tan(np.radians(FOV) / 2))).max()
    poses[:, :3, 3] = distance * poses[:, :3, 2]
    return poses


def render_model(work, out, path):
    stage, folder = stage_of_this_process(work), out / path.name
    points = [trimesh.transform_points(mesh.vertices, pose) for mesh, pose in stage.show_model(load(path))]
    poses = ring_around(np.concatenate(points), work.views)
    folder.mkdir(parents=True)
    for view, pose in enumerate(poses):
        color, depth = stage.render(pose)
        Image.fromarray(color).save(folder / f"color_{view:03}.png", compress_level=1)
        np.save(folder / f"depth_{view:03}.npy", np.ascontiguousarray(depth))
    (folder / "cameras.json").write_text(json.dumps(poses.tolist()))


def render_dataset(work, folder, out):
    os.environ["OMP_NUM_THREADS"] = "1"  # There is a process on every core already.
    with multiprocessing.get_context("spawn").Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(partial(render_model, work, out), sorted(folder.iterdir()), chunksize=1)
