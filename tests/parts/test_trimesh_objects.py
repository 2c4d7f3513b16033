import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import wgpu_lambert as wl
from tests.support.model_files import RED, RED_ABOVE_BLUE, TRIANGLE, mesh_nodes, only_node, triangles


def added(thing):
    scene = wl.Scene()
    scene.add(thing)
    return scene


def triangle(**options):
    return trimesh.Trimesh(TRIANGLE, [[0, 1, 2]], process=False, **options)


def test_a_plain_mesh_gets_no_made_up_colour_or_normals():
    box = trimesh.creation.box()
    assert box.vertex_normals.shape == (8, 3)  # trimesh now holds normals that would round the corners
    mesh = only_node(added(box)).mesh
    assert (mesh.colors, mesh.face_colors, mesh.normals) == (None, None, None)
    assert_array_equal(mesh.vertices[mesh.faces], box.triangles)


def test_given_colours_and_normals_are_kept():
    mesh = only_node(added(triangle(vertex_colors=[RED] * 3, vertex_normals=[[0, 1, 0]] * 3))).mesh
    assert_array_equal(np.hstack([mesh.colors, mesh.normals]), [[1, 0, 0, 1, 0, 1, 0]] * 3)
    assert_array_equal(only_node(added(triangle(face_colors=[RED]))).mesh.face_colors, [[1, 0, 0, 1]])


@pytest.mark.parametrize("pbr", [False, True])
def test_a_texture_is_upright_and_not_darkened(pbr):
    image = Image.fromarray(RED_ABOVE_BLUE)
    look = (
        {"material": trimesh.visual.material.PBRMaterial(baseColorTexture=image)} if pbr else {"image": image}
    )
    node = only_node(added(triangle(visual=trimesh.visual.TextureVisuals(uv=[[0.5, 0.75]] * 3, **look))))
    assert_array_equal(node.mesh.uvs, [[0.5, 0.25]] * 3)
    assert_array_equal(node.material.texture.pixels, RED_ABOVE_BLUE)
    assert node.material.color == (1, 1, 1, 1)


def test_uvs_alone_bring_no_made_up_texture():
    material = only_node(added(triangle(visual=trimesh.visual.TextureVisuals(uv=[[0, 0]] * 3)))).material
    assert (material.texture, material.color) == (None, (1, 1, 1, 1))


def test_a_scene_keeps_its_hierarchy_and_shares_meshes():
    source, shift = trimesh.Scene(), trimesh.transformations.translation_matrix
    source.add_geometry(triangle(), node_name="arm", geom_name="part", transform=shift((0, 0, 1)))
    source.graph.update("hand", "arm", matrix=shift((0, 0, 2)), geometry="part")
    scene = added(source)
    arm, hand = mesh_nodes(scene)
    assert (arm.name, hand.name, hand.parent.id) == ("arm", "hand", arm.id)
    assert arm.mesh is hand.mesh
    assert_allclose(triangles(scene)[:, 0, 2], [1, 3])


def test_points_paths_and_empty_things():
    assert_array_equal(
        only_node(added(trimesh.PointCloud(TRIANGLE, [RED] * 3))).geometry.colors, [[1, 0, 0, 1]] * 3
    )
    assert added(trimesh.PointCloud(TRIANGLE)).point_count == 3
    assert (
        added(
            trimesh.path.Path3D([trimesh.path.entities.Line([0, 1, 2])], TRIANGLE, process=False)
        ).line_count
        == 2
    )
    assert added(trimesh.Scene()).triangle_count == added(trimesh.Trimesh()).triangle_count == 0


def test_a_scenes_base_frame_keeps_its_name():
    source = trimesh.Scene(base_frame="pelvis")
    source.add_geometry(triangle(), node_name="leg")
    assert only_node(added(source)).parent.name == "pelvis"


def test_a_texture_with_no_uvs_is_dropped():
    mesh = triangle(visual=trimesh.visual.TextureVisuals(image=Image.fromarray(RED_ABOVE_BLUE)))
    assert only_node(added(mesh)).material.texture is None
    assert only_node(added(trimesh.Scene(mesh))).material.texture is None


def test_normal_and_occlusion_maps_count_under_lambert_lighting():
    image = Image.fromarray(RED_ABOVE_BLUE)
    look = trimesh.visual.material.PBRMaterial(normalTexture=image, occlusionTexture=image, metallicFactor=1)
    visual = trimesh.visual.TextureVisuals(uv=TRIANGLE[:, :2], material=look)
    material = only_node(added(triangle(visual=visual))).material
    assert material.lighting == "lambert"
    assert material.normal_texture is material.occlusion_texture
    assert_array_equal(material.normal_texture.pixels, RED_ABOVE_BLUE)
