"""Lambert beside two formulas of one's own: toon bands and wrapped diffuse. Writes own_lighting.png."""

import wgpu_lambert as wl

# Each is called for every light, with unit vectors: n the normal, l toward the light, v toward the eye.
toon = wl.Lighting("""
    let bands = ceil(max(dot(n, l), 0.0) * 3.0) / 3.0;
    let glint = step(0.985, dot(n, normalize(l + v)));
    return albedo * bands + glint;
""")
wrapped = wl.Lighting("""
    let wrap = vec3f(0.9, 0.4, 0.3);  // red creeps furthest round, as it does under skin
    return albedo * max((dot(n, l) + wrap) / (1.0 + wrap), vec3f(0.0));
""")

scene = wl.Scene(ambient=(0.25, 0.25, 0.3), background="#1d2330")
scene.add(wl.DirectionalLight(direction=(1, -0.8, -0.7)))
for x, lighting in zip((-1.2, 0, 1.2), ("lambert", toon, wrapped), strict=True):
    material = wl.Material(color="#f0a070", lighting=lighting)
    scene.add(wl.primitives.sphere(), material=material, position=(x, 0, 0))

camera = wl.Camera.orthographic((0, 0, 10), height=1.6)
wl.render(scene, camera, size=(800, 330)).save("own_lighting.png")
