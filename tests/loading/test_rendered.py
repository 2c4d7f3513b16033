"""Loaded files as they are drawn."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    BLUE,
    RED,
    SQUARE,
    Gltf,
    binary_stl,
    collada,
    collada_primitive,
    collada_source,
    front_view,
    image_bytes,
    write,
)


def test_each_face_of_an_stl_cube_is_one_colour(load, renderer):
    camera = wl.Camera.look_at((3, 2.5, 4), (0.5, 0.5, 0.5))
    frame = renderer.render(load("a.stl", binary_stl()), camera, 96, ("color", "face_id"), antialias=False)
    sides = [frame.color[frame.face_id // 2 == side] for side in (1, 3, 5)]
    for pixels in sides:
        assert len(pixels) > 100
        assert (pixels == pixels[0]).all()
    assert len({tuple(pixels[0]) for pixels in sides}) == 3


def test_the_nested_parts_of_a_glb_are_drawn_where_the_file_puts_them(load, renderer):
    gltf = Gltf()
    mesh = gltf.mesh(SQUARE, mode=6)
    inner = gltf.add("nodes", name="inner", mesh=mesh, translation=[1, 0, 0], scale=[0.5, 0.5, 1])
    gltf.show(
        name="outer",
        mesh=mesh,
        children=[inner],
        translation=[2, 1, 0],
        rotation=[0, 0, 0.5**0.5, 0.5**0.5],
        scale=[2, 2, 1],
    )
    scene = load("a.glb", gltf.glb())
    frame = renderer.render(scene, wl.Camera.orthographic((2, 2, 5), (2, 2, 0), height=4), 4, ("node_id",))
    outer, inner = (node.id for node in scene.nodes)
    assert_array_equal(
        frame.node_id, [[-1, inner, -1, -1], [outer, outer, -1, -1], [outer, outer, -1, -1], [-1] * 4]
    )


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_red_above_blue_is_red_on_top(load, renderer, tmp_path, suffix):
    if suffix == "obj":
        write(tmp_path / "skin.png", image_bytes())
        write(tmp_path / "a.mtl", "newmtl paint\nmap_Kd skin.png\n")
        corners = "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x, y, _ in SQUARE.tolist())
        content = f"mtllib a.mtl\n{corners}usemtl paint\nf 1/1 2/2 3/3 4/4\n"
    else:
        gltf = Gltf()
        paint = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": gltf.texture()}})
        uvs = {"TEXCOORD_0": np.abs((0, 1) - SQUARE[:, :2])}
        content = gltf.show(mesh=gltf.mesh(SQUARE, uvs, mode=6, material=paint)).glb()
    scene = load(f"a.{suffix}", content, materials="lambert")  # glTF's default is a metal, with white glints
    scene.ambient = (1, 1, 1)
    color = renderer.render(scene, wl.Camera.orthographic((0.5, 0.5, 1), (0.5, 0.5, 0), height=1), 32).color
    assert (color[4:12] == RED).all()
    assert (color[20:28] == BLUE).all()


@pytest.mark.parametrize("suffix", ["obj", "dae"])
@pytest.mark.parametrize(("emission", "expected"), [("1 1 1", RED), ("0 1 0", (255, 255, 0, 255))])
def test_a_grey_emission_lights_a_texture_and_a_coloured_one_adds(
    load, renderer, tmp_path, suffix, emission, expected
):
    write(tmp_path / "skin.png", image_bytes([[RED]]))
    write(tmp_path / "a.mtl", f"newmtl paint\nmap_Kd skin.png\nKe {emission}\n")
    image = '<image id="skin"><init_from>skin.png</init_from></image>'
    uvs = '<input semantic="TEXCOORD" source="#uvs" offset="0"/><p>0 1 2</p>'
    contents = {
        "obj": "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nvt 0 0\nf 1/1 2/1 3/1\n",
        "dae": collada(
            collada_source("uvs", SQUARE[:, :2]) + collada_primitive(body=uvs),
            libraries=f"<library_images>{image}</library_images>",
            shader=f"<phong><emission><color>{emission}</color></emission>"
            '<diffuse><texture texture="skin"/></diffuse></phong>',
        ),
    }
    assert_array_equal(front_view(load(f"a.{suffix}", contents[suffix]), renderer)[24, 24], expected)
