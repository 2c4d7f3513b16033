"""Mitsuba's direct light under the studio sky: the reference for sky light and occlusion."""

import mitsuba as mi
import numpy as np

from .. import meshes
from ..work import FAR, FOV, NEAR

mi.set_variant("llvm_ad_rgb", "scalar_rgb")  # The first that works: without LLVM it is the slower one.

# Its camera looks along +z with +x to the left, and the middle of its panoramas is +z. Ours are half a turn
# about y from both.
HALF_TURN = np.diag([-1.0, 1, -1, 1])
SAMPLER = "multijitter"  # Stratified, so it needs fewer samples than the default.


class SceneDrawer:
    device = f"the CPU (Mitsuba {mi.__version__}, {mi.variant()})"

    def __init__(self, work, as_reference=False):
        self.work, self.mesh, self.sky = work, work.mesh(), np.load(meshes.SKY_FILE)
        if as_reference:
            # Mitsuba places a panorama's pixels up to half of one from where we do, which shifts a sphere's
            # light by 0.002. With finer pixels that is 0.0004.
            self.sky = self.sky.repeat(4, 0).repeat(4, 1)

    def draw(self, samples, seed=0):
        """Return (H, W, 4) float32 linear light and coverage."""
        return np.array(mi.render(self.new_scene(samples), seed=seed))

    def new_scene(self, samples):
        work, (vertices, faces, normals, _) = self.work, self.mesh
        shape = mi.Mesh("model")
        shape.from_fields(mi.TensorXu(faces), mi.TensorXf(vertices), mi.TensorXf(normals))
        shape.set_bsdf(mi.load_dict({"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": 1.0}}))
        film = {
            "width": work.width,
            "height": work.height,
            "pixel_format": "rgba",
            "rfilter": {"type": "box"},
        }
        camera = {
            "type": "perspective",
            "to_world": mi.ScalarTransform4f(work.poses(1)[0] @ HALF_TURN),
            "fov": FOV,
            "fov_axis": "y",
            "near_clip": NEAR,
            "far_clip": FAR,
            "film": {"type": "hdrfilm", **film},
            "sampler": {"type": SAMPLER, "sample_count": samples},
        }
        sky = {"type": "envmap", "bitmap": mi.Bitmap(self.sky), "to_world": mi.ScalarTransform4f(HALF_TURN)}
        sky["visibility"] = "secondary"  # It lights the model, and is no background.
        return mi.load_dict(
            {"type": "scene", "integrator": {"type": "direct"}, "camera": camera, "sky": sky, "model": shape}
        )
