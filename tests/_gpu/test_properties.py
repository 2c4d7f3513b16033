"""Seeded random scenes and cameras: the rasterisers agree with the ray caster and with each other."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster
from tests.support.raycaster import unit
from tests.support.staging import (
    BLUE,
    RED,
    octahedron,
    rectangle,
    scene_of,
    shoot,
    short_or_long,
    turned,
    unlit,
)

SIZE = (44, 33)


def seeds(count):
    return pytest.mark.parametrize("seed", range(short_or_long(count, 20 * count)))


def random_mesh(rng, painted):
    """A lumpy body, a box, or loose triangles from under a pixel to larger than the view."""
    kind = rng.integers(3)
    if kind == 0:
        normals, faces = octahedron()
        vertices = normals * rng.uniform(0.5, 1.2, (6, 1))
    elif kind == 1:
        cube = wl.primitives.cube()
        vertices, faces, normals = cube.vertices, cube.faces, cube.normals
    else:
        corners = rng.normal(size=(10, 3, 3)) * np.geomspace(0.02, 2, 10)[:, None, None]
        vertices, faces = (
            (corners + rng.uniform(-1, 1, (10, 1, 3))).reshape(-1, 3),
            np.arange(30).reshape(-1, 3),
        )
        normals = unit(np.cross(*np.diff(corners, axis=1).transpose(1, 0, 2))).repeat(3, axis=0)
    colors = rng.uniform(0.3, 1, (len(vertices), 3)) if painted else None
    return wl.Mesh(
        vertices, faces, normals=normals, colors=colors, uvs=vertices[:, :2] + 0.4 * vertices[:, 2:]
    )


def random_texture(rng):
    # Soft, since adapters are free to differ a little in which mipmap they read.
    image = rng.integers(150, 220, (*rng.integers(1, 6, 2), 4), dtype=np.uint8)
    return wl.Texture(image, wrap=str(rng.choice(["repeat", "clamp", "mirror"])))


def random_material(rng, textured):
    fields = {
        "color": rng.uniform(0.3, 1, 3),
        "lighting": str(rng.choice(["lambert", "lambert", "half_lambert", "unlit"])),
        "per_vertex": bool(rng.random() < 0.3),
        "ambient_albedo": bool(rng.random() < 0.7),
        "specular": rng.uniform(0, 0.6, 3) * rng.integers(2),
        "specular_model": str(rng.choice(["phong", "blinn_phong"])),
        "gloss": rng.uniform(2, 30),
        "emissive": rng.uniform(0, 0.2, 3),
        "cull": str(rng.choice(["none", "none", "back"])),
    }
    if textured and rng.random() < 0.7:
        fields |= {
            "texture": random_texture(rng),
            "alpha": str(rng.choice(["opaque", "mask"])),
            "alpha_cutoff": 0.7,
        }
    return wl.Material(**fields)


def random_scene(rng, textured=False, shadows=False):
    background = rng.uniform(0, 1, 3) if rng.random() < 0.5 else None
    space = str(rng.choice(["linear", "gamma"]))
    scene = wl.Scene(ambient=rng.uniform(0.1, 0.3, 3), background=background, color_space=space)
    parents = [scene]
    for _ in range(rng.integers(3, 7)):
        material = random_material(rng, textured)
        node = parents[rng.integers(len(parents))].add(
            random_mesh(rng, painted=not material.per_vertex and rng.random() < 0.5),
            material=material,
            position=rng.uniform(-0.8, 0.8, 3),
            rotation=turned(rng.normal(size=3), rng.uniform(0, 360)),
            scale=rng.uniform(0.6, 1.4, 3) * rng.choice([1, 1, -1], 3),
        )
        parents.append(node)
    sun, lamp, spot = unit(rng.normal(size=(3, 3)))
    colors = rng.uniform(0.3, 1, (3, 3))
    scene.add(wl.DirectionalLight(direction=sun, color=colors[0], intensity=0.6, shadows=shadows))
    scene.add(wl.PointLight(color=colors[1], intensity=6, range=7, shadows=shadows), position=3 * lamp)
    cone = wl.SpotLight(direction=-spot, angle=50, color=colors[2], intensity=8, shadows=shadows)
    scene.add(cone, position=4 * spot)
    return scene


def random_camera(rng):
    """A view from outside the scene or from among its triangles."""
    eye, target = unit(rng.normal(size=3)) * rng.uniform(1, 4.5), rng.uniform(-0.3, 0.3, 3)
    kind, up = rng.integers(4), rng.normal(size=3)
    if kind == 0:
        return wl.Camera.orthographic(eye, target=target, up=up, height=rng.uniform(2, 4))
    camera = wl.Camera.look_at(eye, target=target, up=up, fov=rng.uniform(30, 100))
    if kind > 1:
        return camera
    K, R, t = camera.to_opencv(SIZE)
    lens = K + rng.uniform(-4, 4, (3, 3)) * [(1, 1, 1), (0, 1, 1), (0, 0, 0)]
    return wl.Camera.from_opencv(lens, R, t, size=SIZE)


@seeds(16)
def test_a_random_scene_matches_the_ray_caster(renderer, each_rasterizer, seed):
    rng = np.random.default_rng(seed)
    scene, camera = random_scene(rng), random_camera(rng)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=SIZE), scene, camera)
    assert renderer.last_rasterizer == each_rasterizer


@seeds(6)
@pytest.mark.parametrize("antialias", [False, True], ids=["sharp", "antialiased"])
def test_with_textures_masks_and_shadows_the_two_rasterisers_agree(compute, hardware, seed, antialias):
    # The ray caster cannot judge these: it has no mipmaps, shadow filter or anti-aliasing.
    rng = np.random.default_rng(1000 + seed)
    scene, camera = random_scene(rng, textured=True, shadows=True), random_camera(rng)
    by_compute = shoot(compute, scene, camera, size=SIZE, antialias=antialias)
    by_hardware = shoot(hardware, scene, camera, size=SIZE, antialias=antialias)
    assert (compute.last_rasterizer, hardware.last_rasterizer) == ("compute", "hardware")

    # Only pixels on an edge (of a triangle, a mask's hole or a shadow) may differ by more than rounding.
    same = (by_compute.node_id == by_hardware.node_id) & (by_compute.face_id == by_hardware.face_id)
    error = np.abs(by_compute.color.astype(int) - by_hardware.color).max(axis=-1)
    assert by_hardware.mask.mean() > 0.01
    assert same.mean() > 0.99
    assert (error <= 3).mean() > 0.98
    np.testing.assert_allclose(by_compute.depth[same], by_hardware.depth[same], rtol=5e-3, atol=1e-4)
    np.testing.assert_allclose(by_compute.normal[same], by_hardware.normal[same], atol=0.02)


@pytest.mark.also_as_on_a_gpu
@seeds(1)
@pytest.mark.parametrize("antialias", [False, True], ids=["sharp", "antialiased"])
def test_with_glass_points_and_lines_the_rasterisers_agree(renderer, hardware, seed, antialias):
    if renderer is hardware:
        pytest.skip("it is the reference")
    rng = np.random.default_rng(2000 + seed)
    scene = random_scene(rng, textured=True, shadows=True)
    for alpha in (1, 0.6):
        places, colors = rng.uniform(-1, 1, (40, 3)), rng.uniform(0, 1, (40, 3))
        material = wl.Material(color=(1.0, 1.0, 1.0, alpha))
        scene.add(wl.Points(places, colors, size=rng.choice([1, 2.7, 13])), material=material)
        scene.add(wl.Lines(3 * places, np.arange(8).reshape(4, 2), colors), material=material)
        scene.add(random_mesh(rng, painted=True), material=wl.Material(color=(1.0, 1.0, 1.0, alpha / 2)))
    cameras = wl.Camera.look_at(unit(rng.normal(size=(3, 3))) * [[1.5], [3], [5]], target=(0, 0, 0), fov=60)
    frame, expected = (
        shoot(each, scene, cameras, size=(88, 66), antialias=antialias) for each in (renderer, hardware)
    )

    same = (frame.node_id == expected.node_id) & (frame.face_id == expected.face_id)
    assert same.mean() > 0.99
    assert (np.abs(frame.color.astype(int) - expected.color).max(axis=-1) <= 3).mean() > 0.98
    np.testing.assert_array_equal(frame.mask, frame.node_id >= 0)
    np.testing.assert_allclose(frame.depth[same], expected.depth[same], rtol=5e-3, atol=1e-4)
    np.testing.assert_allclose(frame.normal[same], expected.normal[same], atol=0.02)


def closed_mesh(rng, subdivisions):
    """A lumpy closed body about the origin, all of whose faces can be seen from there."""
    vertices, faces = octahedron()
    for _ in range(subdivisions):
        edges, which = np.unique(
            np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_inverse=True
        )
        (a, b, c), (ab, bc, ca) = faces.T, (len(vertices) + which.reshape(-1, 3)).T
        faces = np.concatenate(
            [np.stack(f, axis=1) for f in [(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]]
        )
        vertices = np.vstack([vertices, unit(vertices[edges].sum(axis=1))])
    return wl.Mesh(vertices * rng.uniform(0.9, 1.1, (len(vertices), 1)), faces)


@pytest.mark.also_as_on_a_gpu
@seeds(2)
@pytest.mark.parametrize("subdivisions", [0, 2, 5])
def test_a_closed_mesh_has_no_pinhole_from_inside(renderer, seed, subdivisions):
    rng = np.random.default_rng(seed)
    mesh = closed_mesh(rng, subdivisions)
    # At an odd size the middle pixel's centre lies on the vertex that the camera looks at.
    targets = mesh.vertices[rng.integers(len(mesh.vertices), size=12)]
    cameras = wl.Camera.look_at(rng.uniform(-0.2, 0.2, (12, 3)), target=targets, fov=rng.uniform(1, 150, 12))
    frames = shoot(renderer, scene_of(mesh), cameras, size=(45, 33), antialias=True)

    assert frames.mask.all()
    assert (frames.color[..., 3] == 255).all()


@seeds(2)
def test_a_closed_mesh_with_its_back_faces_culled_hides_what_is_inside(renderer, seed):
    rng = np.random.default_rng(seed)
    mesh = closed_mesh(rng, 4)
    scene = scene_of(mesh, unlit(BLUE, cull="back"))
    scene.add(rectangle(-0.6, 0.6, -0.6, 0.6), material=unlit(RED))
    cameras = wl.Camera.look_at(3 * mesh.vertices[rng.integers(len(mesh.vertices), size=12)])
    color = shoot(renderer, scene, cameras, size=(45, 33), antialias=True).color

    assert color[:, 16, 22, 2].all()
    assert not color[..., 0].any()
