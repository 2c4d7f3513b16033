"""Unity's three diffuse shaders side by side, in Unity's new scene. Writes unity_shaders.png."""

import wgpu_lambert as wl

scene = wl.unity.scene()
capsule = wl.primitives.capsule()
shaders = [wl.unity.basic_diffuse, wl.unity.diffuse_vertex_level, wl.unity.diffuse_pixel_level]
for x, shader in zip((1.6, 0, -1.6), shaders, strict=True):  # from this side, +X is on the left
    scene.add(capsule, material=shader(), position=(x, 1, 0))

camera = wl.Camera.look_at((0, 1, -10), target=(0, 1, 0), fov=17)
wl.render(scene, camera, size=(800, 450)).save("unity_shaders.png")
