"""Cameras with lenses like real ones, at any small size."""

import numpy as np

import wgpu_lambert as wl

# For each: its focal length as a share of the picture's width, its coefficients, and whether it is a fisheye.
LENSES = {
    "barrel": (0.6, [-0.28, 0.07, 0.002, -0.001], False),
    "pincushion": (0.7, [0.25, -0.1, -0.004, 0.003, 0.05], False),
    "rational with a prism": (
        0.5,
        [0.6, -0.2, 0.001, 0.002, 0.05, 0.9, -0.1, 0.02, 0.004, -0.001, 0.003, 0.001],
        False,
    ),
    "fisheye": (0.36, [0.03, -0.01, 0.002, -0.0003], True),
    "fisheye past 180 degrees": (0.22, [-0.02, 0.001, 0, 0], True),
    "fisheye all round": (0.13, [0, 0, 0, 0], True),
}
EVERY_LENS = (*LENSES, "panorama")


def intrinsics(name, size):
    focal, (width, height) = LENSES[name][0] * size[0], size
    return np.array([[focal, 0, 0.49 * width], [0, 1.02 * focal, 0.52 * height], [0, 0, 1]])


def lens_camera(name, eye, target=(0, 0, 0), size=(96, 72), **options):
    if name == "panorama":
        return wl.Camera.panorama(eye, target, size=size, **options)
    _, R, t = wl.Camera.look_at(eye, target).to_opencv()
    _, distortion, fisheye = LENSES[name]
    return wl.Camera.from_opencv(
        intrinsics(name, size), R, t, size, distortion=distortion, fisheye=fisheye, **options
    )
