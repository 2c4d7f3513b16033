"""The viewer shows each output in the colours that `Frame.image` gives it."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.made_up_outputs import EVERY_ROW, add_made_up_rows, random_values
from tests.support.staging import corner_camera, still_life
from tests.support.viewing import open_viewer, printed_camera
from wgpu_lambert.output.table import OUTPUTS
from wgpu_lambert.viewer.drawing.display_modes import DISPLAY_MODES, DisplayMode
from wgpu_lambert.viewer.drawing.presenter import Presenter

NOT_SHOWN = ("mask",)


def assert_shown_as_frame_image(picture, frame, name):
    expected = np.asarray(frame.image(name).convert("RGB")).astype(int)
    assert frame.mask.mean() > 0.1
    np.testing.assert_allclose(picture[frame.mask], expected[frame.mask], rtol=0, atol=1, err_msg=name)


def test_the_modes_have_their_labels():
    labels = {mode.output.name: mode.label for mode in DISPLAY_MODES}
    names = ("color", "depth", "normal", "node_id", "face_id")

    assert [labels[name] for name in names] == ["colour", "depth", "normals", "node ids", "face ids"]


def test_the_view_key_steps_through_every_output_but_the_mask(hardware):
    scene = still_life()
    scene.background = "black"
    scene.add(wl.Points([(0, 0, 1.5)], size=5))
    scene.add(wl.Lines([(-1, 1, 1), (1, 0, 1)], [(0, 1)], width=3))
    viewer = open_viewer(hardware, scene, corner_camera())
    frame = hardware.render(scene, printed_camera(viewer), outputs=OUTPUTS)

    for name in [*(name for name in OUTPUTS if name not in NOT_SHOWN), "color"]:
        assert_shown_as_frame_image(viewer.picture(), frame, name)
        viewer.handle({"event_type": "key_down", "key": "v", "modifiers": ()})


def texture_of(device, output, values):
    if output.channels == 3:  # no texture format has three channels
        values = np.insert(values, 3, 0, axis=-1)
    size = (*values.shape[1::-1], 1)
    texture = device.create_texture(size=size, format=output.texture_format, usage="TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture(
        {"texture": texture}, values.tobytes(), {"bytes_per_row": values[0].nbytes}, size
    )
    return texture


@pytest.mark.parametrize(
    "output", [row for row in EVERY_ROW if row.name not in NOT_SHOWN], ids=lambda row: row.name
)
def test_any_values_of_any_row_are_shown_as_frame_image_shows_them(hardware, output, monkeypatch):
    add_made_up_rows(monkeypatch)
    device, side = hardware.device, 64
    values, mask = (random_values(row, (side, side)) for row in (output, OUTPUTS["mask"]))
    if output.encoding == "color":
        values[mask, 3] = 255
    elif output.encoding == "id":
        values[0, 1:3] = 0, 2**31 - 1
    elif output.encoding == "vector":
        low, high = output.span
        values[side // 2 :] *= 7  # mostly outside the span
        values[0, 1:7] = np.array([0, low, high, low - 1e-4, high + 1e-4, 2 * high - low])[:, None]
    arrays = {output.name: values, "mask": mask}
    textures = {name: texture_of(device, OUTPUTS[name], array) for name, array in arrays.items()}
    size = (side, side, 1)
    target = device.create_texture(size=size, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")

    Presenter(device).present(target, DisplayMode(output), textures, [])

    pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 4 * side}, size)
    picture = np.frombuffer(pixels, np.uint8).reshape(side, side, 4)[..., :3]
    assert_shown_as_frame_image(picture, wl.Frame(arrays, corner_camera()), output.name)
