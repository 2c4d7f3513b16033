"""The colours of items, and the colours and strengths of lights, that `per_view` gives."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._util.arrays import Array, Floats
from ...geometry.base import Geometry
from ...shading.light import Light
from ...shading.material import Material
from ...snapshot.hierarchy import nearest_marked
from ...snapshot.motion import Deferred, ItemColors, Visibility
from ...snapshot.snapshot import Items, Lights
from ..snapshot_builder import Contents
from ..table import NOWHERE, NodeTable
from .request import PerViewRequest
from .transforms import Override

_BLOCK = 1 << 15  # lights computed at a time, over all views


def with_colors(
    table: NodeTable, contents: Contents, items: Items, given: Override
) -> tuple[Items, ItemColors | None]:
    """Return the items, with materials that are blended if their colours need that, and those colours.

    A group's colour paints all that is below it, as its material would.
    """
    values, own = given
    is_given = own != NOWHERE
    paints_below = is_given.copy()
    parents = table.world()[0].parents
    holders = np.flatnonzero(is_given & (table.child_count[: table.count] > 0))
    paints_below[holders] = [not isinstance(each, Geometry | Light) for each in table.thing[holders]]
    inherited = np.append(own, NOWHERE)[nearest_marked(parents, paints_below)]
    column = np.where(is_given, own, inherited)[contents.rows]
    if not (is_painted := column != NOWHERE).any():
        return items, None
    has_alpha = is_painted & (values[..., 3].min(axis=0) < 1)[column]
    had_alpha = np.array([each.color[3] < 1 for each in items.materials])[items.material]
    if len(changed := np.flatnonzero(is_painted & (has_alpha != had_alpha))):
        old, nth = np.unique(items.material[changed], return_inverse=True)
        material = items.material.copy()
        material[changed] = len(items.materials) + nth
        added = (_with_other_alpha(items.materials[index]) for index in old.tolist())
        items = replace(items, material=material, materials=(*items.materials, *added))
    return items, ItemColors(values, column, bool(has_alpha.any()))


def _with_other_alpha(material: Material) -> Material:
    """Return a material that is opaque if this one is not, and the reverse. Its own colour is never shown."""
    return replace(material, color=(1.0, 1.0, 1.0, 1.0 if material.color[3] < 1 else 0.5))


def with_glow(lights: Lights, rows: Array, request: PerViewRequest) -> Lights:
    """Return the lights of (K,) `rows`, with their colours and strengths if those differ between views."""
    colors, intensities = (
        each and Override(each.values, each.column_of_row[rows])
        for each in (request.colors, request.intensities)
    )
    shown = request.visibility and Visibility(request.visibility.switches, request.visibility.switch[rows])
    is_set = any(each and (each.column_of_row != NOWHERE).any() for each in (colors, intensities))
    if not (is_set or (shown and not shown.switches.all(axis=0)[shown.switch].all())):
        return lights
    own = np.array([(*each.color, each.intensity) for each in lights.lights])
    views = range(request.view_count)
    compute = partial(_glow, own, colors, intensities, shown, views)
    return replace(lights, glow=Deferred(compute, views, max(_BLOCK // len(rows), 1)))


def _glow(
    own: Floats,
    colors: Override | None,
    intensities: Override | None,
    shown: Visibility | None,
    all_views: range,
    views: slice,
) -> tuple[Floats, Floats]:
    """Return (N, K, 3) colours and (N, K) intensities, given the lights' `own` as (K, 4)."""
    glow = own[None].repeat(len(all_views[views]), axis=0)
    if colors is not None:
        is_set = colors.column_of_row != NOWHERE
        glow[:, is_set, :3] = colors.values[views, colors.column_of_row[is_set], :3]
    if intensities is not None:
        is_set = intensities.column_of_row != NOWHERE
        glow[:, is_set, 3] = intensities.values[views, intensities.column_of_row[is_set]]
    if shown is not None:
        glow[..., 3] *= shown.switches[views].take(shown.switch, axis=1)
    return glow[..., :3], glow[..., 3]
