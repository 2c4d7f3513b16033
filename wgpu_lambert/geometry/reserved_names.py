"""The names of the built-in outputs. An attribute is asked for by its name too, so it may not have these.

The table of outputs is built from this list. It imports no numpy, since that table must not.
"""

RENDERED_OUTPUTS = (
    "color", "depth", "normal", "node_id", "face_id", "mask", "albedo", "uv",
    "position", "object_position", "distance", "barycentric",
)  # fmt: skip
BUILT_IN_OUTPUTS = (*RENDERED_OUTPUTS, "camera_normal")
"""With the one that a frame derives from the others."""
