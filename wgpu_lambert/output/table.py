"""The table of outputs. The renderer, `Frame`, the file writers, the viewer and the command all read it.

It imports no numpy, so that the command can list the outputs at once.
"""

from typing import Literal, NamedTuple

from ..geometry.reserved_names import RENDERED_OUTPUTS

Encoding = Literal["color", "distance", "vector", "quantity", "id", "mask"]
Need = Literal["lights", "materials", "normals", "uvs", "primitive_index", "local_positions"]


class Output(NamedTuple):
    """One array that a render can return. Its value at a pixel is in wgsl/shading/outputs.wgsl.

    encoding: how it is drawn, shown and saved.
        "color" is sRGB with alpha. It alone is anti-aliased and blended, and has the scene's background.
        "distance" is shown in greys, from the nearest to the farthest, and saved in 16-bit steps.
        "vector" is shown and saved with its channels, across `span`, as red, green and blue.
            Values outside `span` wrap round when shown, as in a repeating texture, and raise when saved.
        "quantity" has no range that is known beforehand. It is shown across its own, and no PNG holds it.
            One channel is grey. Of more, the first three are red, green and blue.
        "id" is shown with a colour for each, and saved as id + 1 in 16 bits.
        "mask" is whether anything is drawn.
    dtype, channels: of its array, which has no last axis if there is one channel, unless `keeps_axis`.
    texture_format: of its render target, as `Renderer.draw` returns it. Empty for an attribute.
    needs: what shaders must work out for it. They leave out the rest.
    empty: its value where nothing is drawn.
    label: what the viewer calls it, if not `name`.
    """

    name: str
    encoding: Encoding
    dtype: str
    channels: int
    texture_format: str
    needs: tuple[Need, ...] = ()
    empty: int = 0
    span: tuple[float, float] = (0, 1)
    label: str = ""
    keeps_axis: bool = False

    @property
    def pixel_shape(self) -> tuple[int, ...]:
        """What follows (H, W) in the shape of its array."""
        return (self.channels,) if self.channels > 1 or self.keeps_axis else ()


_ROWS = (
    Output("color", "color", "uint8", 4, "rgba8unorm", ("lights", "materials", "normals"), label="colour"),
    Output("depth", "distance", "float32", 1, "r32float"),
    Output("normal", "vector", "float32", 3, "rgba32float", ("normals",), span=(-1, 1), label="normals"),
    Output("node_id", "id", "int32", 1, "r32sint", empty=-1, label="node ids"),
    Output("face_id", "id", "int32", 1, "r32sint", ("primitive_index",), empty=-1, label="face ids"),
    Output("mask", "mask", "bool", 1, "r8uint"),
    Output("albedo", "color", "uint8", 4, "rgba8unorm", ("materials",)),
    Output("uv", "vector", "float32", 2, "rg32float", ("uvs",), label="UVs"),
    Output("position", "quantity", "float32", 3, "rgba32float"),
    Output("object_position", "quantity", "float32", 3, "rgba32float", ("local_positions",)),
    Output("distance", "distance", "float32", 1, "r32float"),
    Output("barycentric", "vector", "float32", 3, "rgba32float", ("primitive_index",)),
)
_ROW_NAMED = {output.name: output for output in _ROWS}
OUTPUTS = {name: _ROW_NAMED[name] for name in RENDERED_OUTPUTS}


def attribute_output(name: str, dtype: str, pixel_shape: tuple[int, ...]) -> Output:
    """Return the row for a named attribute of "float32" or "int32", whose `pixel_shape` is () or (C,)."""
    (channels,) = pixel_shape or (1,)
    row = Output(name, "quantity", dtype, channels, "", keeps_axis=bool(pixel_shape))
    return row._replace(encoding="id", empty=-1) if "int" in dtype else row


def output_named(name: str, dtype: str = "float32", pixel_shape: tuple[int, ...] = ()) -> Output:
    """Return a row of the table, or one for "camera_normal", which `Frame` derives from "normal".

    Any other name is an attribute's, whose array has that `dtype` and `pixel_shape`.
    """
    if name == "camera_normal":
        return OUTPUTS["normal"]._replace(name=name)
    return OUTPUTS.get(name) or attribute_output(name, dtype, pixel_shape)
