"""Animated glTF files, and a slow, plain skinning that shares no code with the library's."""

import numpy as np

import wgpu_lambert as wl
from tests.support.model_files import Gltf, image_bytes, write


def about(axis, degrees):
    half = np.radians(degrees) / 2
    return np.array([*np.sin(half) * np.divide(axis, np.linalg.norm(axis)), np.cos(half)])


def add_animation(gltf, *channels, **fields):
    """A channel is a node, a path, times, values or their accessor, and perhaps an interpolation."""
    samplers, aims = [], []
    for node, path, times, values, *interpolation in channels:
        if not isinstance(values, int):
            values = gltf.accessor(np.ravel(values) if path == "weights" else values)
        aims.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
        samplers.append({"input": gltf.accessor(times), "output": values})
        samplers[-1].update(zip(["interpolation"], interpolation, strict=False))
    gltf.add("animations", samplers=samplers, channels=aims, **fields)
    return gltf


def loaded(gltf, folder, **arguments):
    return wl.load(write(folder / "model.glb", gltf.glb()), **arguments)


def turn(axis, degrees):
    """Rodrigues' formula, as a (4, 4) matrix."""
    x, y, z = np.divide(axis, np.linalg.norm(axis))
    k, angle, matrix = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.radians(degrees), np.eye(4)
    matrix[:3, :3] += np.sin(angle) * k + (1 - np.cos(angle)) * k @ k
    return matrix


def shift(*offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


class Worm:
    """A tube on six joints, all of which pull each vertex, with two morph targets. It moves for 2 seconds.

    Its joints bend evenly about axes of their own, the third swells unevenly, and the root travels.
    """

    AXES = ((0, 0, 1), (1, 0, 0), (1, 0, 1), (0, 1, 1), (0, 0, 1), (1, 1, 0))
    DEGREES = (20, -35, 40, 50, -60, 30)

    def __init__(self, normals=True, bumpy=False, skinned=True, rings=12, origin=(0, 0, 0), mode=4):
        row, column = np.divmod(np.arange(rings * 9), 9)
        angle, height = column * np.pi / 4, row * 1.8 / (rings - 1)
        self.normals = np.column_stack([np.sin(angle), 0 * angle, np.cos(angle)]).round(6)
        self.tangents = np.column_stack([np.cos(angle), 0 * angle, -np.sin(angle), 1 + 0 * angle])
        self.vertices = 0.25 * self.normals + np.outer(height, (0, 1, 0))
        self.uvs = np.column_stack([column / 8, height])
        first = np.flatnonzero((row < rings - 1) & (column < 8))[:, None]
        self.faces = np.concatenate([first + np.array([0, 1, 10]), first + np.array([0, 10, 9])])
        self.pulls = 1 / (0.02 + np.square(height[:, None] - 0.3 * np.arange(6))) ** 2
        self.pulls /= self.pulls.sum(axis=1, keepdims=True)
        self.targets = [0.2 * self.normals * (height > 1)[:, None], np.outer(np.sin(3 * height), (0.1, 0, 0))]
        self.normal_change, self.origin = np.array([0, 0.4, 0]), origin
        self.has_normals, self.is_bumpy, self.is_skinned = normals, bumpy, skinned

        self.gltf = gltf = Gltf()
        padded = np.pad(self.pulls, ((0, 0), (0, 2)))
        numbers = np.tile([0, 1, 2, 3, 4, 5, 0, 0], (len(row), 1))
        attributes = {"TEXCOORD_0": self.uvs, "_RING": gltf.accessor(row, "u2")}
        attributes |= {"NORMAL": self.normals} if normals else {}
        attributes |= {"TANGENT": self.tangents} if bumpy else {}
        for each in range(2 * skinned):
            attributes[f"JOINTS_{each}"] = gltf.accessor(numbers[:, 4 * each :][:, :4], "u1")
            attributes[f"WEIGHTS_{each}"] = padded[:, 4 * each :][:, :4]
        targets = [{"POSITION": gltf.accessor(each)} for each in self.targets]
        if normals:
            targets[1]["NORMAL"] = gltf.accessor(np.tile(self.normal_change, (len(row), 1)))
        slanted = gltf.texture(image_bytes(np.full((2, 2, 3), (200, 90, 220))))
        material = gltf.add("materials", pbrMetallicRoughness={"metallicFactor": 0})
        gltf.json["materials"][0] |= {"normalTexture": {"index": slanted}} if bumpy else {}
        indices = gltf.accessor(self.faces.ravel(), "u2")
        mesh = gltf.mesh(
            self.vertices, attributes, indices=indices, targets=targets, material=material, mode=mode
        )
        for joint in range(6):
            above = {"children": [joint + 1]} if joint < 5 else {}
            gltf.add("nodes", name=f"joint {joint}", translation=[0, 0.3 * (joint > 0), 0], **above)
        gltf.show(children=[0], translation=list(origin))
        binds = gltf.accessor([shift(0, -0.3 * joint, 0).T.ravel() for joint in range(6)])
        skin = {"skin": gltf.add("skins", joints=list(range(6)), inverseBindMatrices=binds)}
        # A skinned mesh ignores the transform of its own node.
        gltf.show(name="worm", mesh=mesh, **skin | {"translation": [9, 9, 9]} if skinned else {})
        bends = zip(self.AXES, self.DEGREES, strict=True)
        add_animation(
            gltf,
            *[(joint, "rotation", [0, 2], [about(a, 0), about(a, d)]) for joint, (a, d) in enumerate(bends)],
            (0, "translation", [0, 2], [[0, 0, 0], [1, 0, 0]]),
            (2, "scale", [0, 2], [[1, 1, 1], [2, 1, 0.5]]),
            (7, "weights", [0, 2], [[0, 1], [1, -1]]),
            name="wriggle",
        )

    def at(self, time):
        """Return the vertices, normals and tangents, one vertex at a time."""
        gone, world, joints = time / 2, shift(*self.origin), []
        for joint, (axis, degrees) in enumerate(zip(self.AXES, self.DEGREES, strict=True)):
            world = world @ (shift(0, 0.3, 0) if joint else shift(gone, 0, 0)) @ turn(axis, degrees * gone)
            world = world @ np.diag([1 + gone, 1, 1 - gone / 2, 1]) if joint == 2 else world
            joints.append(world @ shift(0, -0.3 * joint, 0) if self.is_skinned else np.eye(4))
        morphed = self.vertices + gone * self.targets[0] + (1 - 2 * gone) * self.targets[1]
        vertices, normals, tangents = [], [], []
        for vertex, normal, tangent, pulls in zip(
            morphed, self.normals, self.tangents, self.pulls, strict=True
        ):
            matrix = sum(pull * joint for pull, joint in zip(pulls, joints, strict=True))
            vertices.append((matrix @ [*vertex, 1])[:3])
            normal = np.linalg.inv(matrix[:3, :3]).T @ (normal + (1 - 2 * gone) * self.normal_change)
            tangent = matrix[:3, :3] @ tangent[:3]
            normals.append(normal / np.linalg.norm(normal))
            tangents.append([*tangent / np.linalg.norm(tangent), 1])
        return np.array(vertices), np.array(normals), np.array(tangents)

    def still(self, time, material):
        """Return a scene of a plain mesh in that pose."""
        vertices, normals, tangents = self.at(time)
        rings = {"_RING": np.arange(len(vertices)) // 9}
        mesh = wl.Mesh(self.vertices, self.faces, uvs=self.uvs, attributes=rings)
        mesh.vertices = vertices
        if self.has_normals:
            mesh.normals, mesh.tangents = normals, tangents if self.is_bumpy else None
        scene = wl.Scene()
        scene.add(mesh, material)
        return scene
