"""A stateful test: whatever features a scene has gained and lost, it is drawn as if it had always been so."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.animated import Worm, loaded
from tests.support.lenses import lens_camera
from tests.support.staging import rectangle, short_or_long, torus

EYE, TARGET, SIZE = (1.2, 1.6, 4), (0.2, 0.6, 0), (40, 32)
IMAGE = np.random.default_rng(0).integers(60, 256, (4, 4, 3), dtype=np.uint8)
RING, RING_FACES = torus(12, 6)
CLOUD = torus(30, 12)[0] * 0.7
STRIPES = wl.Surface("out.albedo *= 0.6 + 0.4 * sin(params.pitch * in.position.y);", params={"pitch": 9})
MATERIALS = [
    None,
    wl.Material("orange", edges="black"),
    wl.Material("teal", edges=(1, 0, 0, 0.6), edge_width=3, texture=IMAGE),
    wl.Material("gold", "pbr", metallic=1, roughness=0.3, normal_texture=IMAGE),
    wl.Material("lightblue", "pbr", transmission=0.8, edges="navy", edge_width=2),
    wl.Material(surface=STRIPES),
    wl.Material(surface=replace(STRIPES, params={"pitch": 4}), per_vertex=True),
]
# Each feature with its choices. The first is how a scene starts.
FEATURES = {
    **dict.fromkeys(("ring material", "cloud material", "worm material"), MATERIALS),
    "ring vertices": [RING * 0.5, RING * (0.7, 0.3, 1)],
    "ring shown": [True, False],
    "cloud vertices": [CLOUD, CLOUD[:, ::-1]],
    "cloud colors": [None, "red", np.abs(CLOUD)],
    "cloud radius": [None, 0.05, np.linspace(0.02, 0.1, len(CLOUD))],
    "cloud normals": [None, CLOUD],
    "line width": [1.5, 4],
    "time": [0, 0.7, 1.9],
    "ambient": [0.3, wl.Sky.gradient("skyblue", "white", "brown")],
    "occlusion": [False, True],
    "ground": [False, True],
    "shadows": [False, True],
}
CALLS = {
    "camera": [
        wl.Camera.look_at(EYE, TARGET, size=SIZE),
        wl.Camera.orthographic(EYE, target=TARGET, height=3, size=SIZE),
        lens_camera("barrel", EYE, TARGET, SIZE),
    ],
    "outputs": [("color", "depth", "face_id"), ("albedo", "normal", "height"), ("depth", "node_id")],
    "motion": [None, "animation", "vertices"],
}


class Stage:
    """A scene that has something for each feature to act on."""

    def __init__(self, folder):
        self.scene = scene = loaded(Worm(bumpy=True).gltf, folder)
        self.worm = scene.node("worm")
        ring = wl.Mesh(RING * 0.5, RING_FACES, uvs=RING[:, :2], attributes={"height": RING[:, 1]})
        self.ring = scene.add(ring, position=(-0.8, 0.8, 0.3))
        self.cloud = scene.add(wl.Points(CLOUD, attributes={"height": CLOUD[:, 1]}), position=(1, 0.8, 0.5))
        self.lines = wl.Lines(rectangle().vertices, [(0, 1), (1, 2), (2, 0)])
        scene.add(self.lines, position=(0, 1, -0.5))
        self.ground, self.sun = scene.add(wl.Ground()), scene.add(wl.DirectionalLight((-1, -2, -1)))

    def set(self, feature, value):
        match feature.split():
            case [node, "material"]:
                getattr(self, node).material = value
            case ["ring", "shown"]:
                self.ring.visible = value
            case ["line", "width"]:
                self.lines.width = value
            case [node, name]:
                setattr(getattr(self, node).geometry, name, value)
            case ["time"]:
                self.scene.pose(value)
            case ["ground"]:
                self.ground.visible = value
            case ["shadows"]:
                self.sun.light = replace(self.sun.light, shadows=value)
            case [name]:
                setattr(self.scene, name, value)

    def render(self, renderer, camera, outputs, motion):
        per_view = self.scene.animate([0.3, 1.5]) if motion == "animation" else None
        if motion == "vertices":
            nodes = self.ring, self.cloud
            per_view = {
                node: {"vertices": np.multiply.outer([1, 0.6], node.geometry.vertices)} for node in nodes
            }
        return renderer.render(self.scene, camera, outputs=outputs, per_view=per_view)


@pytest.mark.parametrize("seed", range(short_or_long(1, 12)))
def test_a_scene_whose_features_come_and_go_matches_one_made_afresh(each_rasterizer, seed, tmp_path):
    rng = np.random.default_rng([seed, len(each_rasterizer)])

    def pick(options):
        return options[rng.integers(len(options))]

    renderer, edited = wl.Renderer(rasterizer=each_rasterizer), Stage(tmp_path)
    chosen = {feature: options[0] for feature, options in FEATURES.items()}
    changed = list(FEATURES)
    for _ in range(short_or_long(10, 20)):
        for feature in changed:
            edited.set(feature, chosen[feature])
        call = {name: pick(options) for name, options in CALLS.items()}
        frame = edited.render(renderer, **call)

        fresh = Stage(tmp_path)
        for feature, value in chosen.items():
            fresh.set(feature, value)
        with wl.Renderer(rasterizer=each_rasterizer) as new_renderer:
            expected = fresh.render(new_renderer, **call)
        for name in call["outputs"]:
            assert np.ptp(expected[name]) > 0
            tolerance = 1 if name in ("color", "albedo") else 1e-4
            differs = np.abs(frame[name].astype(float) - expected[name]) > tolerance
            assert not differs.any(), (name, changed, call)

        changed = rng.choice(list(FEATURES), 4, replace=False).tolist()
        chosen |= {feature: pick(FEATURES[feature]) for feature in changed}
