"""PyVista, offscreen, on one mesh or cloud that stays still. It returns colour only."""

import numpy as np
import pyvista

from ..work import CAMERA_DISTANCE, FAR, FOV, NEAR
from . import OneViewACall


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        mesh = work.mesh()
        surface = pyvista.PolyData.from_regular_faces(mesh.vertices, mesh.faces.astype(int))
        surface.point_data.active_normals = mesh.normals
        self.plotter = pyvista.Plotter(off_screen=True, window_size=work.size, lighting="none")
        self.plotter.add_light(pyvista.Light(light_type="headlight"))
        if work.antialias:
            self.plotter.enable_anti_aliasing("msaa", multi_samples=4)
        else:
            self.plotter.disable_anti_aliasing()
        if work.radius:  # These spheres are sprites, of the size that ours have at the mesh's centre.
            points, colors = work.point_cloud()
            size = work.height * work.radius / (CAMERA_DISTANCE * np.tan(np.radians(FOV / 2)))
            self.plotter.add_points(
                points, scalars=colors, rgb=True, point_size=size, render_points_as_spheres=True
            )
        else:
            edges = work.edges and {"color": "black", "line_width": 1, "feature_angle": 40}
            culling = "back" if work.culled else False
            self.plotter.add_mesh(surface, smooth_shading=True, culling=culling, silhouette=edges)
        self.plotter.show(auto_close=False)
        report = self.plotter.render_window.ReportCapabilities()
        self.device = report.partition("OpenGL renderer string:")[2].splitlines()[0].strip()
        camera = self.plotter.camera
        camera.focal_point, camera.up, camera.view_angle = (0, 0, 0), (0, 1, 0), FOV

    def draw(self, camera, step):
        self.plotter.camera.position = camera[:3, 3]
        self.plotter.camera.clipping_range = NEAR, FAR
        self.plotter.render()
        return self.plotter.screenshot(transparent_background=True)
