"""A beach ball and a crate on a tiled floor, with textures made from arrays. Writes textured_model.png."""

import numpy as np

import wgpu_lambert as wl

panels = [(230, 57, 70), (250, 250, 245), (255, 190, 11), (250, 250, 245), (29, 120, 200), (250, 250, 245)]
stripes = np.array([panels], np.uint8).repeat(64, axis=1)

wood = np.random.default_rng(0).uniform(0.88, 1, (16, 16, 1)) * (0.8, 0.58, 0.32)
wood[::4] *= 0.8
wood[[0, -1]] = wood[:, [0, -1]] = (0.42, 0.27, 0.14)
pixel_art = wl.Texture(wood, filter="nearest")

checks = (0.7 + 0.18 * np.kron(np.eye(2), np.ones((128, 128))))[..., None] * (1, 0.98, 0.94)
tiles = wl.Texture(checks, transform=[(30, 0, 0), (0, 30, 0)])  # repeated 30 times each way

scene = wl.Scene(ambient=(0.5, 0.53, 0.6), background="#cfe3f5")
scene.add(wl.primitives.plane(), material=wl.Material(texture=tiles), scale=4)
ball = wl.Material(texture=stripes, specular=(0.5, 0.5, 0.5), gloss=80)
scene.add(wl.primitives.sphere(), material=ball, position=(0.8, 0.5, 0.2), rotation=(-0.2, 0, -0.2, 0.96))
scene.add(wl.primitives.cube(), material=wl.Material(texture=pixel_art), position=(-0.7, 0.5, 0))
scene.add(wl.DirectionalLight(direction=(-1.6, -2, -1), color="#fff4e0", intensity=0.9, shadows=True))

camera = wl.Camera.look_at((1.5, 1.9, 3.8), target=(0, 0.4, 0), fov=30)
wl.render(scene, camera, size=(800, 450)).save("textured_model.png")
