"""Every array that goes in may be a torch tensor. A stand-in plays one on a GPU, with or without torch."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical
from tests.support.staging import OUTPUTS, moved, octahedron
from wgpu_lambert.color import linear_from_srgb, srgb_from_linear


class TensorOnGpu:
    """Refuses to become an array as torch's do. With `is_bfloat16`, numpy has no type for it either."""

    def __init__(self, values, is_bfloat16=False):
        self._values = np.asarray(values)
        self._is_bfloat16 = is_bfloat16 and self.is_floating_point()
        self.ndim = self._values.ndim

    def __array__(self, *_, **__):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def __len__(self):
        return len(self._values)

    def __getitem__(self, index):
        return TensorOnGpu(self._values[index], self._is_bfloat16)

    def __index__(self):
        return self._values.__index__()

    def is_floating_point(self):
        return self._values.dtype.kind == "f"

    def element_size(self):
        return 2 if self._is_bfloat16 else self._values.itemsize

    def detach(self):
        return self

    def float(self):
        return TensorOnGpu(self._values.astype(np.float32))

    def numpy(self, force=False):
        if self._is_bfloat16 or not force:
            raise TypeError("Got unsupported ScalarType BFloat16, or a tensor that is not on the CPU")
        return self._values


@pytest.fixture(params=["stand-in", "bfloat16 stand-in", "float64", "float32", "float16", "bfloat16"])
def tensor(request):
    """Makes a tensor of one kind. Real ones of floats have gradients."""
    if "stand-in" in request.param:
        return lambda values: TensorOnGpu(values, "bfloat16" in request.param)
    torch = pytest.importorskip("torch")

    def real(values):
        made = torch.tensor(np.asarray(values))
        return made.to(getattr(torch, request.param)).requires_grad_() if made.is_floating_point() else made

    return real


def picture_from(renderer, given):
    """Render with every array passed through `given`. All the numbers are exact in bfloat16."""
    vertices, faces = octahedron()
    image = np.arange(12).reshape(2, 2, 3) / 16
    scene = wl.Scene(given([0.25, 0.25, 0.5]), given([0.5, 0.5, 0.0]), up=given([0.0, 1, 0]))
    mesh = wl.Mesh(
        given(vertices),
        given(faces),
        normals=given(vertices),
        uvs=given(vertices[:, :2]),
        colors=[given(row) for row in vertices / 4 + 0.5],
        crease_angle=given(30.0),
    )
    material = wl.Material(given([1.0, 0.75, 0.5]), texture=given(image), gloss=given(8.0), flat=given(False))
    body = scene.add(mesh, material, rotation=given([0.0, 0, 0, 1]), scale=given(0.5))
    other = scene.add(wl.Mesh(vertices, faces, face_colors=given(faces / 8)), matrix=given(np.eye(4)))
    other.matrix, other.scale = given(moved((1, 0, 0))), given([0.5, 0.25, 0.5])
    other.position = given([1.0, 0.5, 0])
    other.position = [given(1.0), given(0.25), 0]
    other.mesh.vertices, other.visible = given(vertices * 0.75), given(True)
    scene.add_instances(mesh, positions=given([[-2.0, 1, 0], [-2, -1, 0]]))
    scene.add(wl.DirectionalLight(given([0.0, -1, -1]), given([1.0, 1, 0.5]), given(0.75)))
    K = given([[16.0, 0, 12], [0, 16, 8], [0, 0, 1]])
    cameras = wl.Camera.concatenate(
        [
            wl.Camera.from_opencv(K, given(np.eye(3)), given([0.0, 0, 4]), given([24, 16]), far=given(64.0)),
            wl.Camera.from_pose(given(moved((0, 0, 6))), given(48.0)),
            wl.Camera.look_at(given([[1.0, 1, 5]]), given([0.0, 0, 0])),
        ]
    )[given([2, 0, 1])]
    per_view = {
        body: {
            "vertices": [given(vertices * size) for size in (1.0, 1.5, 2.0)],
            "visible": given([True] * 3),
        },
        other: {"matrix": given([moved((x, 0, -1)) for x in (1.0, 1.5, 2.0)])},
    }
    return renderer.render(scene, cameras, outputs=OUTPUTS, per_view=per_view)


def test_tensors_give_the_picture_that_arrays_do(hardware, tensor):
    expected = picture_from(hardware, lambda values: np.asarray(values)[()])
    frame = picture_from(hardware, tensor)

    assert len(np.unique(expected.node_id)) == 5
    assert_identical(frame, expected, ("color", "depth", "node_id", "face_id"))
    photo = np.full((16, 24, 3), 0.25)
    np.testing.assert_array_equal(frame[0].over(tensor(photo)), expected[0].over(photo))


def test_colours_in_tensors_are_converted(tensor):
    np.testing.assert_allclose(linear_from_srgb(tensor([0.5, 1])), [0.21404, 1], atol=1e-5)
    np.testing.assert_allclose(srgb_from_linear(tensor([0.5, 1])), [0.73536, 1], atol=1e-5)


def test_a_bad_tensor_gets_the_error_that_an_array_does(tensor):
    with pytest.raises(ValueError, match=r"vertices must have shape \(V, 3\), not \(1, 2, 3\)"):
        wl.Points(tensor(np.zeros((1, 2, 3))))
    with pytest.raises(ValueError, match=r"rows of equal length \(at index 2\)"):
        wl.Points([tensor(np.zeros(length)) for length in (3, 3, 2)])
