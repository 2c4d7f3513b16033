"""Two moments of a scene in which things and the camera move, and the flow. Writes optical_flow.png."""

import numpy as np
from PIL import Image, ImageOps

import wgpu_lambert as wl

SIZE = (360, 280)


def pose(position, degrees=0):
    """Return the (4, 4) matrix that turns about Y and then moves to `position`."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, y, z = position
    return np.array([[cos, 0, sin, x], [0, 1, 0, y], [-sin, 0, cos, z], [0, 0, 0, 1]])


scene = wl.Scene(ambient=0.55, background="#1d2330")
checks = wl.Texture(0.7 + 0.25 * np.eye(2), filter="nearest", transform=[(5, 0, 0), (0, 5, 0)])
scene.add(wl.primitives.plane(), material=wl.Material(texture=checks))
crate = scene.add(wl.primitives.cube(), material=wl.Material(color="#ff8a3d"))
ball = scene.add(wl.primitives.sphere(), material=wl.Material(color="#3da5ff"))
poses = {
    crate: [pose((-0.8, 0.5, 0), degrees=20), pose((-0.8, 0.5, 0), degrees=45)],
    ball: [pose((0.9, 0.5, 0.4)), pose((0.75, 0.8, 0.4))],
}
cameras = wl.Camera.look_at([(0, 2.4, 4.4), (0, 2.3, 4.1)], target=(0, 0.4, 0), fov=36)
per_view = {node: {"matrix": matrices} for node, matrices in poses.items()}
outputs = ("color", "position", "object_position", "node_id", "mask")
first, second = wl.render(scene, cameras, size=SIZE, outputs=outputs, per_view=per_view)

# Find where each pixel's point is at the second moment. What has no poses stays where it was.
points = first.position.copy()
for node, (_, later) in poses.items():
    mask = first.mask_of(node)
    points[mask] = first.object_position[mask] @ later[:3, :3].T + later[:3, 3]

# The flow is in pixels, right and down. A point that becomes hidden or leaves the picture has one too.
pixels = np.stack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1])), axis=-1)
flow = np.where(first.mask[..., None], cameras[1].project(points, SIZE) - pixels, 0)

# The hue shows the direction, and the saturation the speed.
hue = np.arctan2(flow[..., 1], flow[..., 0]) / (2 * np.pi) % 1
speed = np.linalg.norm(flow, axis=-1)
hsv = np.rint(255 * np.stack([hue, speed / speed.max(), first.mask], axis=-1)).astype(np.uint8)
panels = [first.image(), second.image(), Image.fromarray(hsv, "HSV")]
framed = [ImageOps.expand(panel.convert("RGB"), border=4, fill="#1d2330") for panel in panels]
Image.fromarray(np.hstack(framed)).save("optical_flow.png")
