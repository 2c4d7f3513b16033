"""The reference for the renderer: a float64 ray caster that shares none of its arithmetic.

It reads a scene's triangles, materials and lights through the public API. Meshes need normals of their
own, or get their faces'. Textures have no mipmaps, shadows are hard, and no key light is supplied. A lens's
rays come from the library's float64 inverse, which tests/camera holds to OpenCV.
"""

from types import SimpleNamespace

import numpy as np

import wgpu_lambert as wl
from wgpu_lambert.camera.distortion import OPENCV, PINHOLE, undistorted

# Keeps rays through pixel centres off shared edges, where both triangles would answer.
TIE_BREAK = np.array([1e-6, 3e-7])


def decode(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def encode(linear):
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def working(color, space):
    """Return sRGB colours, with or without alpha, as the values that are lit in `space`."""
    color = np.array(color, float)
    if space == "linear":
        color[..., :3] = decode(color[..., :3])
    return color


def as_bytes(rgb, space):
    """Return lit values as the unrounded 0..255 that a picture holds."""
    return 255 * (encode(rgb) if space == "linear" else np.clip(rgb, 0, 1))


def dot(a, b):
    return np.sum(a * b, axis=-1, keepdims=True)


def unit(vectors):
    vectors = np.asarray(vectors, float)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def sample(texture, uv, space):
    """Return (N, 4) working colours of `texture` at (N, 2) coordinates."""
    texels = working(texture.pixels / 255, space)
    size = np.array(texels.shape[1::-1])
    at = (uv @ texture.transform[:, :2].T + texture.transform[:, 2]) * size

    def wrapped(index, axis):
        count, turn = size[axis], index % (2 * size[axis])
        mirrored = np.minimum(turn, 2 * count - 1 - turn)
        modes = {"repeat": index % count, "clamp": index.clip(0, count - 1), "mirror": mirrored}
        return modes[texture.wrap[axis]]

    def fetch(where):
        column, row = np.floor(where).astype(int).T
        return texels[wrapped(row, 1), wrapped(column, 0)]

    if texture.filter == "nearest":
        return fetch(at)
    part = (at - 0.5) % 1
    return sum(
        fetch(at - 0.5 + step) * np.where(step, part, 1 - part).prod(axis=1, keepdims=True)
        for step in np.ndindex(2, 2)
    )


class Surface:
    """One node's triangles in world space."""

    def __init__(self, node, space):
        self.id, self.mesh, self.space = node.id, node.mesh, space
        self.material = node.material or wl.Material()
        self.faces = np.asarray(self.mesh.faces)
        linear, offset = node.world_matrix[:3, :3], node.world_matrix[:3, 3]
        self.corners = (self.mesh.vertices @ linear.T + offset)[self.faces]
        first, second = (self.corners[:, k] - self.corners[:, 0] for k in (1, 2))
        # A mirror reverses the winding, but the outside of a body stays its outside.
        self.outward = unit(np.cross(first, second)) * np.sign(np.linalg.det(linear))
        self.face_from_world = np.linalg.inv(np.stack([first, second, self.outward], axis=-1))
        if self.material.flat or self.mesh.normals is None:
            self.normals = np.repeat(self.outward[:, None], 3, axis=1)
        else:
            self.normals = unit(self.mesh.normals @ np.linalg.inv(linear))[self.faces]

    def intersect(self, origins, directions, start, stop):
        """Return the ray, face, distance and barycentric weights of each hit in (start, stop)."""
        origin = self.face_from_world @ origins.T - self.face_from_world @ self.corners[:, 0, :, None]
        direction = self.face_from_world @ directions.T
        with np.errstate(divide="ignore", invalid="ignore"):
            t = -origin[:, 2] / direction[:, 2]
            u, v = (origin[:, k] + t * direction[:, k] for k in (0, 1))
            hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (t > start) & (t < stop)
        face, ray = np.nonzero(hit)
        return ray, face, t[hit], np.stack([1 - u[hit] - v[hit], u[hit], v[hit]], axis=-1)[..., None]

    def texel(self, texture, face, weights):
        if texture is None:
            return np.ones((len(face), 4))
        uvs = self.mesh.uvs2 if texture.uv_set else self.mesh.uvs
        return sample(texture, (uvs[self.faces[face]] * weights).sum(axis=1), self.space)

    def albedo(self, face, weights):
        """Return (N, 4) colours, whose alpha is what the material's alpha mode makes of it."""
        albedo = working(self.material.color, self.space) * self.texel(self.material.texture, face, weights)
        if self.mesh.colors is not None:
            albedo *= (working(self.mesh.colors, self.space)[self.faces[face]] * weights).sum(axis=1)
        if self.mesh.face_colors is not None:
            albedo *= working(self.mesh.face_colors, self.space)[face]
        if self.material.alpha == "opaque":
            albedo[:, 3] = 1
        elif self.material.alpha == "mask":
            albedo[:, 3] = albedo[:, 3] >= self.material.alpha_cutoff
        return albedo


def arriving(node, points):
    """Return the unit vector toward a node's light, the distance to it, and the share that arrives."""
    light, matrix = node.light, node.world_matrix
    ones = np.ones_like(points[..., :1])
    if isinstance(light, wl.DirectionalLight):
        return -unit(matrix[:3, :3] @ light.direction) * ones, np.inf * ones, ones
    distance = np.linalg.norm(matrix[:3, 3] - points, axis=-1, keepdims=True)
    toward = (matrix[:3, 3] - points) / distance
    if light.range is None:
        share = 1 / distance**2
    else:
        q = (distance / light.range) ** 2
        share = np.clip((1 - q) / 0.36, 0, 1) / (1 + 25 * q)
    if isinstance(light, wl.SpotLight):
        off_axis = np.arccos(np.clip(-dot(toward, unit(matrix[:3, :3] @ light.direction)), 1e-9, 1))
        rim = np.clip((np.tan(off_axis) / np.tan(np.radians(light.angle / 2)) - 0.66) / 0.33, 0, 1)
        share = share * (1 - rim * rim * (3 - 2 * rim))
    return toward, distance, share


def reflected(material, n, toward, v):
    """Return the lighting equation's d and s."""
    cosine = dot(n, toward)
    d = 0.5 * cosine + 0.5 if material.lighting == "half_lambert" else np.maximum(cosine, 0)
    phong = material.specular_model == "phong"
    aligned = dot(2 * cosine * n - toward, v) if phong else dot(n, unit(toward + v))
    return d, np.maximum(aligned, 0) ** material.gloss


def unshadowed(node, points, surfaces):
    toward, distance, _ = arriving(node, points)
    lit = np.ones((len(points), 1))
    for surface in surfaces:
        ray, face, _, weights = surface.intersect(points, toward, 1e-7, distance[:, 0])
        lit[ray[surface.albedo(face, weights)[:, 3] >= 0.5]] = 0
    return lit


def shade(scene, surfaces, surface, face, weights, turn, eye):
    """Return (N, 4) working colours and (N, 3) normals of hits; `turn` is -1 on a back face."""
    material, space = surface.material, surface.space
    corners, corner_normals = surface.corners[face], surface.normals[face] * turn[:, None]
    points, normals = (corners * weights).sum(axis=1), unit((corner_normals * weights).sum(axis=1))
    color = surface.albedo(face, weights)
    if material.lighting == "unlit":
        return color, normals
    albedo = color[:, :3]
    out = material.ambient * working(scene.ambient, space) * (albedo if material.ambient_albedo else 1)
    glow = surface.texel(material.emissive_texture, face, weights)[:, :3]
    out = out + working(material.emissive, space) * glow
    at, n = (corners, corner_normals) if material.per_vertex else (points, normals)
    for node in (node for node in drawn(scene) if node.light is not None):
        toward, _, share = arriving(node, at)
        d, s = (term * share for term in reflected(material, n, toward, unit(eye - at)))
        if material.per_vertex:
            d, s = (d * weights).sum(axis=1), (s * weights).sum(axis=1)
        light = working(node.light.color, space)[:3] * node.light.intensity
        if node.light.shadows:
            light = light * unshadowed(node, points, surfaces)
        out = out + light * (albedo * d + working(material.specular, space) * s)
    return np.hstack([out, color[:, 3:]]), normals


def drawn(scene):
    def shown(node):
        return node is None or (node.visible and shown(node.parent))

    return [node for node in scene.nodes if shown(node)]


def rays(camera, size, offset):
    """Return each pixel's origin and direction, scaled so that distance along it is what `near` measures."""
    row, column = np.mgrid[: size[1], : size[0]].reshape(2, -1)
    pixels = np.stack([column, row], axis=-1) + 0.5 + offset + TIE_BREAK
    plane = np.insert(pixels, 2, 1, axis=1) @ np.linalg.inv(camera.intrinsics(size)[0]).T
    eye, axes = camera.eyes[0], camera.rotations[0]
    if camera.is_orthographic:
        return eye + plane[:, :2] @ axes[:2], np.broadcast_to(axes[2], plane.shape)
    if (model := camera._models[0]) != PINHOLE:
        plane = undistorted(model, camera._coefficients[0], plane[:, :2])
        plane /= plane[:, 2:] if model == OPENCV else 1
    return np.broadcast_to(eye, plane.shape), plane @ axes


def cast(scene, camera, size, offset=(0, 0)):
    """Return what one view shows `offset` pixels from each centre: a Frame's fields, colour unrounded."""
    space = scene.color_space
    surfaces = [Surface(node, space) for node in drawn(scene) if node.mesh is not None]
    origins, directions = rays(camera, size, offset)
    hits = [np.empty((0, 14))]
    for surface in surfaces:
        ray, face, t, weights = surface.intersect(origins, directions, camera.nears[0], camera.fars[0])
        turn = -np.sign(dot(surface.outward[face], directions[ray]))
        color, normal = shade(scene, surfaces, surface, face, weights, turn, camera.eyes[0])
        culled = turn[:, 0] == {"none": 0, "back": -1, "front": 1}[surface.material.cull]
        rows = np.column_stack([ray, t, np.full(len(t), surface.id), face, normal, weights[..., 0], color])
        hits.append(rows[~culled & (color[:, 3] > 0)])
    hits = np.concatenate(hits)
    hits = hits[np.lexsort((hits[:, 1], hits[:, 0]))]
    ray = hits[:, 0].astype(int)
    layer = np.arange(len(ray)) - np.searchsorted(ray, ray)

    background = working(scene.background or (0, 0, 0, 0), space)
    premultiplied = np.tile(np.append(background[:3], 1) * background[3], (len(origins), 1))
    for behind in range(layer.max(initial=-1), -1, -1):
        at, color = ray[layer == behind], hits[layer == behind, 10:]
        over = np.insert(color[:, :3].clip(0, 1), 3, 1, axis=1)
        premultiplied[at] += color[:, 3:] * (over - premultiplied[at])
    alpha = premultiplied[:, 3:]
    color = np.hstack([as_bytes(premultiplied[:, :3] / np.maximum(alpha, 1e-12), space), 255 * alpha])

    nearest = np.tile([0.0, -1, -1, 0, 0, 0, 0, 0, 0], (len(origins), 1))
    nearest[ray[layer == 0]] = hits[layer == 0, 1:10]
    is_hit = nearest[:, 2:3] >= 0
    along = np.where(is_hit, directions * nearest[:, :1], 0)
    fields = {
        "color": color,
        "depth": along @ camera.rotations[0, 2],
        "distance": np.copysign(np.linalg.norm(along, axis=1), nearest[:, 0]),
        "position": np.where(is_hit, origins + along, 0),
        "node_id": nearest[:, 1].astype(int),
        "face_id": nearest[:, 2].astype(int),
        "normal": nearest[:, 3:6],
        "barycentric": nearest[:, 6:],
        "mask": is_hit[:, 0],
    }
    return SimpleNamespace(
        **{name: each.reshape(*size[::-1], *each.shape[1:]) for name, each in fields.items()}
    )
