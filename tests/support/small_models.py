"""Small model files for the tests of the command line, turntables and datasets."""

from itertools import product

import numpy as np
from PIL import Image

_SIDES = ((1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4))


def write_box(path, low=(-1, -1, -1), high=(1, 1, 1)):
    """Write an OBJ box, making its folder, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    corners = "".join("v {} {} {}\n".format(*corner) for corner in product(*zip(low, high, strict=True)))
    path.write_text(corners + "".join("f {} {} {} {}\n".format(*side) for side in _SIDES))
    return path


def write_textured_square(path, texture, color=(255, 51, 0)):
    """Write an OBJ square that faces +Z, with a texture of one colour in the file `texture` beside it."""
    Image.new("RGB", (2, 2), color).save(path.with_name(texture))
    path.with_suffix(".mtl").write_text(f"newmtl skin\nKd 1 1 1\nmap_Kd {texture}\n")
    path.write_text(
        f"mtllib {path.stem}.mtl\nusemtl skin\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\n"
        "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
    )
    return path


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def contents(folder):
    """Return the bytes of every file under a folder by its relative path, and None for each folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }
