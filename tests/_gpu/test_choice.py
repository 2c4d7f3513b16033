"""What "auto" takes, in cases where one rasteriser is several times as fast as the other."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import scene_of, sheet, shoot, turned


def slivers(count):
    """Triangles that each run the whole width of the view."""
    y = np.linspace(-1, 1, count + 2)
    vertices = np.stack([(-1.0) ** np.arange(count + 2), y, 0 * y], axis=1)
    return wl.Mesh(vertices, np.arange(count)[:, None] + (0, 1, 2))


@pytest.mark.parametrize(
    ("mesh", "on_a_cpu"),
    [(wl.Mesh(*sheet(2)), "hardware"), (wl.Mesh(*sheet(180)), "compute"), (slivers(64_800), "hardware")],
    ids=["few and large", "many and small", "as many, but long"],
)
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_the_choice_follows_the_triangles(automatic, mesh, on_a_cpu, scale):
    scene = scene_of(mesh)
    scene.nodes[0].rotation, scene.nodes[0].scale = turned((0, 0, 1), 45), scale
    shoot(automatic, scene, wl.Camera.look_at((0, 0, 4 * scale)), size=256)

    can_compute = automatic._engine.gpu.can_compute
    faster = on_a_cpu if automatic.info.kind == "cpu" else "compute"
    assert automatic.last_rasterizer == (faster if can_compute else "hardware")


def test_a_surface_is_measured_without_its_broken_triangles():
    vertices = [(0, 0, 0), (3, 0, 0), (0, 4, 0), (np.nan, 0, 0), (np.inf, 0, 0)]
    with pytest.warns(RuntimeWarning, match="not finite"):
        mesh = wl.Mesh(np.array(vertices), [(0, 1, 2), (0, 1, 3), (0, 2, 4), (0, 1, 1)])

    assert mesh.shape.layout.topology.surface == pytest.approx((3 * 4 / 2, 5**2 + 3**2))
