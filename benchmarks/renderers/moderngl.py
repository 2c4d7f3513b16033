"""A hand-written OpenGL loop with nothing in it but one Lambert shader and the readback."""

from dataclasses import replace

import moderngl
import numpy as np

from ..work import LINE, POINT_SIZE, TO_LIGHT
from . import OneViewACall

VERTEX_SHADER = """
uniform mat4 clip_from_world;
in vec3 position, normal, offset;
in vec2 uv;
out vec3 surface_normal;
out vec2 surface_uv;
void main() {
    surface_normal = normal;
    surface_uv = uv;
    gl_Position = clip_from_world * vec4(position + offset, 1.0);
}
"""
FRAGMENT_SHADER = """
uniform sampler2D image;
in vec3 surface_normal;
in vec2 surface_uv;
out vec4 color;
void main() {
    vec3 normal = normalize(CULLED || gl_FrontFacing ? surface_normal : -surface_normal);
    vec3 albedo = TEXTURED ? texture(image, surface_uv).rgb : vec3(1.0);
    color = vec4(POINTS ? surface_normal : albedo * (0.1 + 0.9 * max(dot(normal, TO_LIGHT), 0.0)), OPACITY);
}
"""


def interleaved(mesh):
    return np.hstack([mesh.vertices, mesh.normals])


def shader_program(gl, work):
    constants = {
        "CULLED": f"bool({work.culled:d})",
        "TEXTURED": f"bool({work.textured:d})",
        "POINTS": f"bool({work.points})",
        "OPACITY": work.opacity,
        "TO_LIGHT": f"vec3{tuple(TO_LIGHT.tolist())}",
    }
    head = "#version 330\n" + "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return gl.program(vertex_shader=head + VERTEX_SHADER, fragment_shader=head + FRAGMENT_SHADER)


class Drawer(OneViewACall):
    def __init__(self, work):
        super().__init__(work)
        self.gl = gl = moderngl.create_standalone_context(backend="egl")
        self.device = gl.info["GL_RENDERER"]
        gl.enable(moderngl.DEPTH_TEST if work.opacity == 1 else moderngl.BLEND)
        gl.enable(moderngl.CULL_FACE * work.culled)
        gl.blend_func = gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA
        gl.point_size = POINT_SIZE
        self.program = shader_program(gl, work)
        self.camera_uniform = self.program["clip_from_world"]

        mesh, positions = work.mesh(), work.positions()
        vertices = gl.buffer(np.hstack(work.point_cloud()) if work.points else interleaved(mesh))
        self.offsets = gl.buffer(positions[0])
        if work.points:
            self.shapes = [self.shape(moderngl.POINTS, vertices)]
        else:
            self.shapes = [self.shape(moderngl.TRIANGLES, vertices, mesh)]
        if work.line:
            self.shapes.append(self.shape(moderngl.LINES, gl.buffer(np.hstack([LINE, LINE]))))
        if work.textured:
            pixels = work.texture()
            self.texture = gl.texture(pixels.shape[1::-1], pixels.shape[2], pixels)
            self.texture.build_mipmaps()  # Which also makes the filter trilinear.
            self.texture.use()
        self.moved, self.motion = self.offsets, positions
        if work.bends:
            self.moved, self.motion = vertices, [interleaved(bent) for bent in work.bent_meshes()]

        self.resolved = self.framebuffer(0, work.depth or not work.antialias)
        self.target = self.framebuffer(4, True) if work.antialias else self.resolved
        self.target.use()
        self.color = np.empty((work.height, work.width, 4), np.uint8)
        self.depth = np.empty((work.height, work.width), np.float32)

    def shape(self, mode, vertices, mesh=None):
        layout = [(vertices, "3f 3f", "position", "normal"), (self.offsets, "3f/i", "offset")]
        if self.work.textured:
            layout.append((self.gl.buffer(mesh.uvs), "2f", "uv"))
        return self.gl.vertex_array(self.program, layout, mesh and self.gl.buffer(mesh.faces), mode=mode)

    def framebuffer(self, samples, has_depth):
        gl, size = self.gl, self.work.size
        depth = gl.depth_renderbuffer(size, samples=samples) if has_depth else None
        return gl.framebuffer(gl.renderbuffer(size, samples=samples), depth)

    def cameras(self, poses):
        return np.ascontiguousarray(self.work.clip_from_world(poses).swapaxes(1, 2))

    def draw(self, camera, step):
        if self.work.moving:
            self.moved.write(self.motion[step])
        self.camera_uniform.write(camera)
        self.target.clear()
        for shape in self.shapes:
            shape.render(instances=self.work.copies)
        if self.work.antialias:
            self.gl.copy_framebuffer(self.resolved, self.target)
        self.resolved.read_into(self.color, components=4)
        if self.work.depth:
            self.resolved.read_into(self.depth, components=1, attachment=-1, dtype="f4")
        return self.color[::-1]


def depth_of_arrays(work):
    """Return a function from vertices and faces to their depth map."""
    drawer = Drawer(replace(work, triangles=100, antialias=False))
    gl, (camera,) = drawer.gl, drawer.cameras(work.poses(1))

    def depth(vertices, faces):
        layout = [(gl.buffer(vertices), "3f", "position")]
        drawer.shapes = [gl.vertex_array(drawer.program, layout, gl.buffer(faces))]
        drawer.draw(camera, 0)
        return np.where(drawer.depth < 1, drawer.depth, 0)[::-1]

    return depth
