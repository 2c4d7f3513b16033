"""Instances, and edits between frames: whatever was assigned shows in the next one."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_identical, assert_matches_ray_caster, assert_rgb
from tests.support.raycaster import unit
from tests.support.staging import (
    BLACK,
    BLUE,
    RED,
    corner_camera,
    moved,
    octahedron,
    pixel_camera,
    rectangle,
    scene_of,
    shoot,
    short_or_long,
    turned,
    unlit,
    wall_points,
)

SUN = wl.DirectionalLight(direction=(-1, -2, -3))


def test_new_vertices_give_the_new_shape_lit_by_its_new_normals(renderer):
    mesh = rectangle(normals=None)
    scene = scene_of(
        mesh, None, wl.DirectionalLight(direction=(0, 0, -1)), ambient=BLACK, color_space="gamma"
    )
    assert_rgb(shoot(renderer, scene).color, 255)

    for slope, normal in ((0.75, (-0.6, 0, 0.8)), (-4 / 3, (0.8, 0, 0.6))):
        mesh.vertices = rectangle().vertices @ [(1, 0, slope), (0, 1, 0), (0, 0, 1)]
        frame = shoot(renderer, scene)

        assert_rgb(frame.color, 255 * normal[2])
        np.testing.assert_allclose(frame.normal, np.full((16, 16, 3), normal), atol=1e-3)
        np.testing.assert_allclose(frame.depth, 5 - slope * wall_points()[..., 0], atol=1e-4)


def test_a_moving_body_keeps_its_creases(renderer):
    roof = np.array([(0, -1, 0), (0, 1, 0), (-1, 0, -0.1), (1, 0, -0.1)])
    faces = [(0, 1, 2), (1, 0, 3)]
    mesh = wl.Mesh(roof, faces)
    scene = scene_of(mesh)
    shoot(renderer, scene)

    # Folded past the crease angle, the ridge stays as smooth as it began.
    mesh.vertices = roof * (1, 1, 10)

    assert_alike(
        shoot(renderer, scene), shoot(renderer, scene_of(wl.Mesh(mesh.vertices, faces, crease_angle=170)))
    )


def test_instances_are_drawn_as_nodes_would_be(renderer):
    rng, cube = np.random.default_rng(5), wl.primitives.cube()
    matrices = np.array([moved(rng.uniform(-1, 1, 3)) for _ in range(12)])
    matrices[:, :3, :3] = rng.normal(0, 0.35, (12, 3, 3))
    material = wl.Material(color=(0.9, 0.5, 0.2), cull="back")
    bulk, single = scene_of(SUN), scene_of(SUN)
    instances = bulk.add_instances(cube, material=material, matrices=matrices)
    node_ids = [single.add(cube, material=material, matrix=matrix).id for matrix in matrices]
    frame = shoot(renderer, bulk, corner_camera(), size=32)

    as_nodes = dict(zip([-1, *instances.ids], [-1, *node_ids], strict=True))
    frame.node_id[...] = np.vectorize(as_nodes.get)(frame.node_id)
    assert_matches_ray_caster(frame, single, corner_camera())


def test_each_of_many_instances_has_its_id_and_moves_in_bulk(renderer):
    # More than 65,535, which is as far as one dimension of a dispatch goes.
    side = 260
    row, column = np.mgrid[:side, :side].reshape(2, -1)
    positions = np.stack([column + 0.5, -row - 0.5, 0 * row], axis=-1)
    scene, camera = wl.Scene(), pixel_camera(side, side)
    instances = scene.add_instances(rectangle(-0.4, 0.4, -0.3, 0.4), positions=positions)

    np.testing.assert_array_equal(shoot(renderer, scene, camera, size=side).node_id.ravel(), instances.ids)
    instances.positions = positions[::-1]
    np.testing.assert_array_equal(
        shoot(renderer, scene, camera, size=side).node_id.ravel(), instances.ids[::-1]
    )


def test_visibility_is_inherited_and_a_removed_nodes_id_never_returns(renderer):
    scene = wl.Scene()
    group = scene.add()
    first = group.add(rectangle())
    assert (shoot(renderer, scene).node_id == first.id).all()

    group.visible = False
    assert not shoot(renderer, scene).mask.any()
    used = {group.id, first.id}
    group.remove()
    second = scene.add(rectangle())

    assert second.id not in used
    assert (shoot(renderer, scene).node_id == second.id).all()


def test_scenes_that_share_a_mesh_can_be_rendered_in_turn(renderer):
    mesh = rectangle()
    red, blue = scene_of(mesh, unlit(RED)), scene_of(mesh, unlit(BLUE))
    first = shoot(renderer, red)

    assert_rgb(shoot(renderer, blue).color, (0, 0, 255))
    assert_identical(shoot(renderer, red), first)
    mesh.vertices = mesh.vertices * 0.5
    assert [shoot(renderer, scene).mask.sum() for scene in (blue, red)] == [64, 64]


def with_smooth_normals(mesh):
    """A copy of a mesh with its angle-weighted normals written out, since the ray caster computes none."""
    corners = mesh.vertices[mesh.faces].astype(float)
    to_next, to_previous = (unit(np.roll(corners, step, axis=1) - corners) for step in (-1, 1))
    angles = np.arccos(np.sum(to_next * to_previous, axis=-1, keepdims=True))
    normals = np.zeros(mesh.vertices.shape)
    np.add.at(normals, mesh.faces, angles * unit(np.cross(to_next, to_previous)))
    return wl.Mesh(mesh.vertices, mesh.faces, normals=unit(normals), uvs=mesh.uvs)


class EditedScene:
    """A scene under random edits, beside a plain record from which the same scene is built afresh."""

    def __init__(self, rng):
        self.rng, self.scene = rng, scene_of(SUN)
        self.vertices = [octahedron()[0] * rng.uniform(0.4, 0.9, (6, 1)) for _ in range(3)]
        self.meshes = self.new_meshes()
        self.positions = rng.uniform(-1, 1, (3, 3))
        self.instances = self.scene.add_instances(self.meshes[0], positions=self.positions)
        self.records = {}
        for _ in range(4):
            self.add()

    def new_meshes(self):
        # UVs this close together keep textures magnified, where the ray caster needs no mipmaps.
        uvs = 0.5 + 0.1 * octahedron()[0][:, :2]
        return [wl.Mesh(vertices, octahedron()[1], uvs=uvs, crease_angle=180) for vertices in self.vertices]

    def pick(self, options):
        options = list(options)
        return options[self.rng.integers(len(options))]

    def random_fields(self):
        rng = self.rng
        texture = self.pick([None, rng.integers(100, 256, (2, 2, 3), dtype=np.uint8)])
        return {
            "position": rng.uniform(-0.7, 0.7, 3),
            "rotation": turned(rng.normal(size=3), rng.uniform(0, 360)),
            "scale": rng.uniform(0.7, 1.2, 3) * rng.choice([1, -1]),
            "material": wl.Material(
                rng.uniform(0.2, 1, 3), texture=texture, cull=self.pick(["none", "back"])
            ),
        }

    def lineage(self, node):
        return [] if node is None else [node, *self.lineage(self.records[node]["parent"])]

    def add(self):
        parent, fields = self.pick([None, *self.records]), self.random_fields()
        lamp = wl.PointLight(intensity=self.rng.uniform(1, 3), range=4)
        thing = self.pick([0, 1, 2, 0, 1, 2, None, lamp])
        if not isinstance(thing, int):
            del fields["material"]
        made = self.meshes[thing] if isinstance(thing, int) else thing
        node = (self.scene if parent is None else parent).add(made, **fields)
        self.records[node] = {"parent": parent, "thing": thing, "visible": True, "fields": fields}

    def remove(self):
        node = self.pick(self.records)
        self.records = {
            other: record for other, record in self.records.items() if node not in self.lineage(other)
        }
        node.remove()
        self.add()

    def assign(self):
        node, record = self.pick(self.records.items())
        name = self.pick(record["fields"])
        record["fields"][name] = self.random_fields()[name]
        setattr(node, name, record["fields"][name])

    def toggle(self):
        node, record = self.pick(self.records.items())
        node.visible = record["visible"] = not record["visible"]

    def reparent(self):
        node, record = self.pick(self.records.items())
        outside = [other for other in self.records if node not in self.lineage(other)]
        node.parent = record["parent"] = self.pick([None, *outside])

    def deform(self):
        index = self.rng.integers(3)
        self.meshes[index].vertices = self.vertices[index] = octahedron()[0] * self.rng.uniform(
            0.4, 0.9, (6, 1)
        )

    def scatter(self):
        self.instances.positions = self.positions = self.rng.uniform(-1, 1, (3, 3))

    def relight(self):
        self.scene.ambient = self.rng.uniform(0, 0.5, 3)
        self.scene.background = self.pick([None, self.rng.uniform(0, 1, 3)])
        self.scene.color_space = self.pick(["linear", "gamma"])

    def edit(self):
        edits = "add add remove assign assign assign toggle reparent deform scatter relight"
        getattr(self, self.pick(edits.split()))()

    def rebuilt(self):
        """Return the same scene built afresh, and a dict from the edited scene's node ids to its own."""
        settings = {name: getattr(self.scene, name) for name in ("ambient", "background", "color_space")}
        scene, meshes = scene_of(SUN, **settings), [with_smooth_normals(mesh) for mesh in self.new_meshes()]
        # The ray caster reads nodes, not instances.
        in_place_of_instances = [scene.add(meshes[0], position=position).id for position in self.positions]
        ids = dict(zip([-1, *self.instances.ids], [-1, *in_place_of_instances], strict=True))
        copies = {None: scene}
        for node in sorted(self.records, key=lambda node: len(self.lineage(node))):
            record = self.records[node]
            thing = meshes[record["thing"]] if isinstance(record["thing"], int) else record["thing"]
            copies[node] = copies[record["parent"]].add(thing, **record["fields"])
            copies[node].visible = record["visible"]
            ids[node.id] = copies[node].id
        return scene, ids


@pytest.mark.parametrize("seed", range(short_or_long(3, 30)))
def test_a_scene_edited_at_random_matches_the_ray_caster_on_the_same_scene_built_fresh(renderer, seed):
    edited, camera = EditedScene(np.random.default_rng(seed)), corner_camera(1.3)
    for _ in range(25):
        for _ in range(edited.rng.integers(1, 4)):
            edited.edit()
        frame = shoot(renderer, edited.scene, camera, size=24)

        fresh_scene, fresh_ids = edited.rebuilt()
        frame.node_id[...] = np.vectorize(fresh_ids.get)(frame.node_id)
        assert_matches_ray_caster(frame, fresh_scene, camera)
