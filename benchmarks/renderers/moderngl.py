"""A hand-written OpenGL loop with nothing in it but one Lambert shader and the readback."""

import moderngl
import numpy as np

from ..work import FAR, FOV, NEAR, TO_LIGHT
from . import OneViewACall

VERTEX_SHADER = """#version 330
uniform mat4 clip_from_world;
in vec3 position, normal, offset;
out vec3 surface_normal;
void main() {
    surface_normal = normal;
    gl_Position = clip_from_world * vec4(position + offset, 1.0);
}
"""
FRAGMENT_SHADER = """#version 330
uniform vec3 to_light;
in vec3 surface_normal;
out vec4 color;
void main() {
    color = vec4(vec3(0.1 + 0.9 * max(dot(normalize(surface_normal), to_light), 0.0)), 1.0);
}
"""


def interleaved(mesh):
    return np.hstack([mesh.vertices, mesh.normals])


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        self.gl = gl = moderngl.create_standalone_context(backend="egl")
        self.device = gl.info["GL_RENDERER"]
        gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        program = gl.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
        program["to_light"].value = tuple(TO_LIGHT)
        self.camera_uniform = program["clip_from_world"]

        mesh, positions = work.mesh(), work.positions()
        vertices, offsets = gl.buffer(interleaved(mesh)), gl.buffer(positions[0])
        layout = [(vertices, "3f 3f", "position", "normal"), (offsets, "3f/i", "offset")]
        self.triangles = gl.vertex_array(program, layout, gl.buffer(mesh.faces))
        self.moved, self.motion = offsets, positions
        if work.moving == "vertices":
            self.moved, self.motion = vertices, [interleaved(bent) for bent in work.bent_meshes()]

        self.target = gl.framebuffer(gl.renderbuffer(work.size), gl.depth_renderbuffer(work.size))
        self.target.use()
        self.color = np.empty((work.height, work.width, 4), np.uint8)
        self.depth = np.empty((work.height, work.width), np.float32)

    def cameras(self, poses):
        focal = 1 / np.tan(np.radians(FOV) / 2)
        clip_from_view = np.diag([focal * self.work.height / self.work.width, focal, 0, 0])
        clip_from_view[2:, 2:] = [[(NEAR + FAR) / (NEAR - FAR), 2 * NEAR * FAR / (NEAR - FAR)], [-1, 0]]
        return np.ascontiguousarray((clip_from_view @ np.linalg.inv(poses)).swapaxes(1, 2), np.float32)

    def draw(self, camera, step):
        if self.work.moving:
            self.moved.write(self.motion[step])
        self.camera_uniform.write(camera)
        self.target.clear()
        self.triangles.render(instances=self.work.copies)
        self.target.read_into(self.color, components=4)
        self.target.read_into(self.depth, components=1, attachment=-1, dtype="f4")
        return self.color[::-1]
