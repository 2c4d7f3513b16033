"""How the compute rasteriser divides its work among threads.

lavapipe silently ends a thread's loops after 65,535 turns in all, so on a CPU no thread may be given more.
What cannot be counted ahead is noticed afterwards: see loop_watch.py.
"""

from typing import NamedTuple

from ...errors import DeviceError
from ...shading.material import TEXTURE_SLOTS
from ..picture import Picture
from ..resident.scene import ResidentScene

_MOST_TURNS = 65_000
_TURNS_BESIDE_LIGHTS = 64 + 32 * len(
    TEXTURE_SLOTS
)  # for finding a point's triangle, and filtering its textures


class Tuning(NamedTuple):
    """All but the last are options of the shaders, with the same names."""

    wave: int  # threads that run in step
    thread_triangles: int  # that one thread of `small` takes
    most_thread_pixels: int  # in the box of a triangle that one thread draws by itself
    block_rows: int  # of 8 threads, in a workgroup of `large`
    resolve_rows: int  # of one column, that one thread of `resolve` takes
    most_key_bytes: int  # for the views that are drawn together; 0 to draw one at a time


_GPU = Tuning(64, 2, 128, 8, 1, 512 << 20)
_CPU = Tuning(8, 32, 128, 1, 16, 0)


def keys_per_pixel(picture: Picture) -> int:
    """As KEYS_PER_PIXEL in visibility.wgsl."""
    return 5 if picture.antialias else 1


def _shading_turns(resident: ResidentScene, picture: Picture) -> int:
    """Return the most turns of loops that shading one point can take."""
    if not picture.is_lit:
        return _TURNS_BESIDE_LIGHTS
    lights = resident.lights
    lit_points = 4 if resident.draw_list.options.lights["PER_VERTEX"] else 1  # the vertices, and the pixel
    return lit_points * (2 * lights.listed + 9 * len(lights.shadow_views)) + _TURNS_BESIDE_LIGHTS


def check_lights(resident: ResidentScene, picture: Picture) -> None:
    """Raise if shading one point is too much for a thread, with either rasteriser."""
    if resident.draw_list.gpu.is_cpu and (turns := _shading_turns(resident, picture)) > _MOST_TURNS:
        count = resident.lights.listed
        most = count * _MOST_TURNS // turns
        raise DeviceError(f"The scene has {count:,} lights, and on a CPU the limit is about {most:,}")


def tuning_for(resident: ResidentScene, picture: Picture) -> Tuning | None:
    """Return the tuning for what is resident, or None if one pixel is too much for a thread."""
    if not resident.draw_list.gpu.is_cpu:
        return _GPU
    keys = keys_per_pixel(picture)
    rows = _MOST_TURNS // (keys * _shading_turns(resident, picture))
    # A cutout filters its texture at each sample. At worst, each lane of a wave waits for all the others.
    pixel_turns = 1 + keys * (3 if resident.draw_list.has_cutouts else 1)
    triangles = _MOST_TURNS // (_CPU.wave * _CPU.most_thread_pixels * pixel_turns)
    if rows == 0:
        return None
    # With one row, a thread that is cut short has still emptied its keys for the next picture.
    rows = 1 if resident.draw_list.formulas_may_overrun else rows
    # A power of two, so that few counts of lights need a new shader.
    return _CPU._replace(
        thread_triangles=min(triangles, _CPU.thread_triangles),
        resolve_rows=min(1 << rows.bit_length() - 1, _CPU.resolve_rows),
    )
