"""Pillars that cast shadows from a lamp and a spot, in a ring of 48 small lights. Writes many_lights.png."""

from colorsys import hsv_to_rgb

import numpy as np

import wgpu_lambert as wl


def ring(count, radius, height):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.stack([radius * np.cos(turn), np.full(count, height), radius * np.sin(turn)], axis=-1)


scene = wl.Scene(ambient=(0.1, 0.11, 0.16), background="#0b0d14")
stone = wl.Material(color=(0.85, 0.85, 0.85))
scene.add(wl.primitives.plane(), material=stone, scale=3)
for position in ring(9, radius=1.7, height=0.5):
    scene.add(wl.primitives.cylinder(), material=stone, position=position, scale=(0.35, 0.5, 0.35))

scene.add(wl.PointLight(color="#ffc98a", intensity=3.5, range=7, shadows=True), position=(0, 1.3, 0))
moon = wl.SpotLight(direction=(-1, -1.2, -1), angle=60, color="#9db8ff", intensity=12, shadows=True)
scene.add(moon, position=(4, 4.8, 4))

bulb = wl.primitives.sphere()
for index, position in enumerate(ring(48, radius=4, height=0.2)):
    color = hsv_to_rgb(index / 48, 0.8, 1.0)
    lamp = scene.add(wl.PointLight(color=color, intensity=1.6, range=1.3), position=position)
    lamp.add(bulb, material=wl.Material(color=color, lighting="unlit"), scale=0.08)

camera = wl.Camera.look_at((0, 6.5, 9.5), target=(0, -0.3, 0), fov=32)
wl.render(scene, camera, size=(800, 450)).save("many_lights.png")
