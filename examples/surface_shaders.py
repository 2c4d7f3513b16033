"""Unity's next lessons: ramp, rim, normal map, scrolling, dissolve and fog. Writes surface_shaders.png."""

import numpy as np

import wgpu_lambert as wl

v, u = (np.indices((256, 256)) + 0.5) / 256
HAZE = "#283048"

# n.l picks a colour from a strip.
strip = [[(110, 30, 80), (190, 55, 80), (245, 120, 70), (255, 210, 130)]]
ramp = wl.Lighting(
    "return lookup(textures.ramp, vec2f(dot(n, l), 0.5)).rgb;",
    textures={"ramp": wl.Texture(strip, wrap="clamp", filter="nearest")},
)

# A surface shader runs before lighting. It reads `in`, and changes what the material put in `out`.
rim = wl.Surface(
    "out.emission = params.glow.rgb * pow(1.0 - saturate(dot(in.normal, in.to_eye)), params.power);",
    params={"glow": "#70e8ff", "power": 2},
)

# Material(normal_texture=) does this too. The map is of studs, as numbers rather than colours.
x, y = 2.5 * (u - 0.5), 2.5 * (0.5 - v)
tilt = 0.7 * np.dstack([x, y]) * (np.hypot(x, y) < 1)[..., None]
studs = 0.5 + 0.5 * np.dstack([tilt, np.sqrt(1 - (tilt**2).sum(axis=2))])
bumps = wl.Surface(
    "out.normal = unpack_normal(in, sample(textures.studs, in.uv));",
    textures={"studs": wl.Texture(studs, transform=[(18, 0, 0), (0, 9, 0)], data=True)},
)

# For the next frame, use scrolling.with_params(time=...), which compiles nothing.
waves = 0.5 + 0.5 * np.sin(2 * np.pi * (7 * v + 0.3 * np.sin(12 * np.pi * u)))
scrolling = wl.Surface(
    """
    let uv = in.uv + params.speed * params.time;
    out.albedo = mix(out.albedo, vec3f(0.9), smoothstep(0.4, 0.6, sample(textures.waves, uv).r));
    """,
    params={"speed": (0.1, 0.25), "time": 1.5},
    textures={"waves": waves},
)

# With alpha="mask", the holes are in the shadow as well.
dissolve = wl.Surface(
    """
    let p = 13.0 * in.object_position;
    let noise = dot(sin(p + 1.3 * cos(1.4 * p.yzx)), cos(p.zxy)) / 6.0 + 0.5;
    let left = noise - 0.5 * in.object_position.y - params.burnt;
    out.alpha = step(0.0, left);
    out.emission = vec3f(3.0, 0.6, 0.05) * (1.0 - smoothstep(0.0, 0.07, left));
    """,
    params={"burnt": 0.45},
)

# Fog takes the surface's own light away with distance, and gives its colour instead.
fog = wl.Surface(
    """
    let clear = exp(-pow(params.density * max(in.distance - params.start, 0.0), 2.0));
    out.albedo *= clear;
    out.emission = params.haze.rgb * (1.0 - clear);
    """,
    params={"haze": HAZE, "density": 0.11, "start": 8},
)

scene = wl.Scene(ambient=(0.3, 0.32, 0.42), background=HAZE)
scene.add(wl.DirectionalLight(direction=(0.8, -1, -0.7), shadows=True))
materials = [
    wl.Material(color="#d060b0", lighting=ramp),
    wl.Material(color="#1c3470", surface=rim),
    wl.Material(color="#d8a040", specular=(0.7, 0.7, 0.6), gloss=40, surface=bumps),
    wl.Material(color="#109888", surface=scrolling),
    wl.Material(color="#8a8088", surface=dissolve, alpha="mask"),
]
for place, material in enumerate(materials):
    scene.add(wl.primitives.sphere(), material=material, position=(1.3 * (place - 2), 0.5, 0))

tiles = wl.Texture(np.where((u < 0.5) == (v < 0.5), 0.6, 0.48), transform=[(40, 0, 0), (0, 40, 0)])
scene.add(wl.primitives.plane(), material=wl.Material(texture=tiles, surface=fog), scale=6)
stone = wl.Material(color="#b8b4b0", surface=fog)
for side in (-1, 1):
    for z in range(-3, -25, -3):
        scene.add(
            wl.primitives.cylinder(), material=stone, position=(2.9 * side, 2, z), scale=(0.45, 2, 0.45)
        )

camera = wl.Camera.look_at((0, 2, 8), target=(0, 0.85, 0), fov=22)
wl.render(scene, camera, size=(900, 400)).save("surface_shaders.png")
