"""How the compute rasteriser divides its work among threads.

lavapipe silently ends a thread's loops after 65,535 turns in all, so on a CPU no thread may be given more.
What cannot be counted ahead is noticed afterwards: see loop_watch.py.
"""

from typing import NamedTuple

from ...errors import DeviceError
from ...shading.material import TEXTURE_SLOTS
from ..picture import Picture
from ..resident.draw_list import DrawList
from ..resident.forms import Form
from ..resident.scene import ResidentScene
from ..shaders.source import constant

_MOST_TURNS = 65_000
_TURNS_FOR_LAYERS = constant("transparency/lists.wgsl", "MOST_STEPS") * 9 // 8  # to walk, and to sum
_TURNS_FOR_CONES = constant("lens/model.wgsl", "REGIONS") ** 2
_TURNS_FOR_TEXTURE = 32
_TURNS_FOR_TRIANGLE = 128  # to find it, and to filter its colour and emission


class Tuning(NamedTuple):
    """All but the last two are options of the shaders, with the same names."""

    wave: int  # threads that run in step
    thread_triangles: int  # or other primitives, that one thread of `small` takes
    most_thread_pixels: int  # in the box of a triangle that one thread draws by itself
    most_shared_pixels: int  # in the box of one that a few threads of its workgroup draw; 0 to share none
    sharing_lanes: int  # those few
    block_rows: int  # of 8 threads, in a workgroup of `large`
    resolve_rows: int  # of one column, that one thread of `resolve` takes
    keys_per_pixel: int
    most_key_bytes: int  # for the views that are drawn together; 0 to draw one at a time
    blends: bool  # whether blended surfaces go into lists of layers

    def for_form(self, form: Form) -> Tuning:
        """Return the tuning for primitives of several triangles each, which one thread takes together."""
        if self.most_shared_pixels:  # a GPU has no limit on turns
            return self
        # Few of a thread's edges show, so it keeps many, and leaves more of the large ones to the queue.
        fewer_pixels = min(form.triangles, 4) if form.is_edge else 1
        return self._replace(
            thread_triangles=max(self.thread_triangles * fewer_pixels // form.triangles, 1),
            most_thread_pixels=self.most_thread_pixels // fewer_pixels,
        )


_GPU = Tuning(64, 1, 8, 512, 8, 8, 1, 1, 512 << 20, False)
_FOR_DEPTH_MAPS = _GPU._replace(most_shared_pixels=4096, sharing_lanes=64)  # their triangles are larger
_CPU = Tuning(8, 32, 128, 0, 1, 1, 16, 1, 0, False)


def _shading_turns(resident: ResidentScene, picture: Picture) -> int:
    """Return the most turns of loops that shading one point can take."""
    lights, options = resident.lights, resident.draw_list.options
    maps = sum(bool(options.materials[f"HAS_{slot.name.upper()}"]) for slot in TEXTURE_SLOTS[2:])
    turns = _TURNS_FOR_TRIANGLE + _TURNS_FOR_TEXTURE * (maps + 4 * bool(options.materials["CUSTOM_SURFACE"]))
    if not picture.is_lit:
        return turns
    lit_points = 4 if options.lights["PER_VERTEX"] else 1  # the vertices, and the pixel
    lit_points += bool(options.lights.get("GROUND_LIGHTS"))
    if options.lights.get("OCCLUSION") and not options.lights["BAKED_OCCLUSION"]:
        turns += resident.ambient.occlusion.plan.axes
    return lit_points * (2 * lights.listed + 9 * len(lights.shadow_views)) + turns


def _thread_triangles(draw_list: DrawList, samples: int) -> int:
    """Return how many triangles one of a CPU's threads may draw."""
    # A cutout filters its texture at each sample. At worst, each lane of a wave waits for all the others.
    cutout_turns = 12 if draw_list.formulas.has_surfaces else 3
    pixel_turns = 1 + samples * (cutout_turns if draw_list.has_cutouts or draw_list.has_blending else 1)
    turns = _CPU.most_thread_pixels * pixel_turns + draw_list.has_lens * _TURNS_FOR_CONES
    return max(min(_MOST_TURNS // (_CPU.wave * turns), _CPU.thread_triangles), 1)


def tuning_for_depth_maps(resident: ResidentScene) -> Tuning:
    """Return the tuning for maps of shadows or occlusion, of which many are drawn together."""
    if not resident.draw_list.gpu.is_cpu:
        return _FOR_DEPTH_MAPS
    return _CPU._replace(
        thread_triangles=_thread_triangles(resident.draw_list, 1), most_key_bytes=_GPU.most_key_bytes
    )


def check_lights(resident: ResidentScene, picture: Picture) -> None:
    """Raise if shading one point is too much for a thread, with either rasteriser."""
    if resident.draw_list.gpu.is_cpu and (turns := _shading_turns(resident, picture)) > _MOST_TURNS:
        count = resident.lights.listed
        most = count * _MOST_TURNS // turns
        raise DeviceError(f"The scene has {count:,} lights, and on a CPU the limit is about {most:,}")


def tuning_for(resident: ResidentScene, picture: Picture) -> Tuning | None:
    """Return the tuning for what is resident, or None if one pixel is too much for a thread."""
    draw_list = resident.draw_list
    blends = draw_list.has_blending and picture.has_color
    has_samples = picture.antialias or (draw_list.colors_samples and picture.has_color)
    keys = 5 + (Form.SQUARE in draw_list.forms) if has_samples else 1
    if not draw_list.gpu.is_cpu:
        return _GPU._replace(keys_per_pixel=keys, blends=blends)
    samples = min(keys, 5)
    rows = _MOST_TURNS // (samples * _shading_turns(resident, picture) + blends * _TURNS_FOR_LAYERS)
    if rows == 0:
        return None
    # With one row, a thread that is cut short has still emptied its keys for the next picture.
    rows = 1 if resident.draw_list.formulas_may_overrun else rows
    # A power of two, so that few counts of lights need a new shader.
    return _CPU._replace(
        thread_triangles=_thread_triangles(draw_list, samples),
        resolve_rows=min(1 << rows.bit_length() - 1, _CPU.resolve_rows),
        keys_per_pixel=keys,
        blends=blends,
    )
