"""f3d with its defaults, on a file that it reads and animates itself. It returns colour only."""

import f3d
import numpy as np

from .. import meshes
from ..work import FOV, SECONDS_PER_STEP
from . import OneViewACall


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        self.engine = f3d.Engine.create_egl()
        self.engine.options["ui.loader_progress"] = False
        self.engine.window.size = work.size
        self.engine.scene.add(work.sample)
        self.device = f"EGL, as version {f3d.Engine.get_lib_info().version}"

    def cameras(self, poses):
        model_from_world = np.linalg.inv(meshes.sample_placement(self.work.sample))
        eyes, target = poses[:, :, 3] @ model_from_world[:3].T, model_from_world[:3, 3].tolist()
        return [f3d.CameraState(eye, target, (0, 1, 0), FOV) for eye in eyes.tolist()]

    def draw(self, camera, step):
        self.engine.scene.animation.load_time(step * SECONDS_PER_STEP)
        self.engine.window.camera.state = camera
        image = self.engine.window.render_to_image(no_background=True)
        return np.frombuffer(image.content, np.uint8).reshape(image.height, image.width, 4)[::-1]
