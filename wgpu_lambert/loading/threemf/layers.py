"""3MF properties that lie in layers, which blend in linear light."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import blocks
from ...color import linear_from_srgb, srgb_from_linear
from ...parts.indexing import Indices, rows_by_group, unique_rows
from ...shading.texture import Texture
from ..files.limits import Budget

_MOST_TEXTURE_COPIES = 8
_ATLAS_TEXELS = 2048 * 2048
_LEAST_CELL = 4


class Paint(NamedTuple):
    """(..., 4) sRGB colours, or a texture at (..., 2) UVs: of a group's entries, or of triangles' corners.

    `method` and `bounded` matter only in a layer. They are how it blends with the layers below, and for u
    and v whether its texture is transparent outside 0..1.
    """

    colors: Array
    uvs: Array | None = None
    texture: Texture | None = None
    method: str = "mix"
    bounded: tuple[bool, ...] = (False, False)

    def at(self, rows: Indices) -> Paint:
        """Return these rows of the paint."""
        return self._replace(colors=self.colors[rows], uvs=None if self.uvs is None else self.uvs[rows])


def flattened(
    layers: Sequence[Paint], on_material: bool, budget: Budget, copies: dict[Hashable, Texture]
) -> Iterator[tuple[Indices | slice, Paint]]:
    """Blend the layers of T triangles, lowest first, and yield sets of triangles that each have one paint.

    `on_material` says that the lowest layer is a base material. `copies` caches blended textures for the
    other objects of the file.
    """
    if _covers_all(layers[-1]):
        yield slice(None), layers[-1]
        return
    textured = [layer for layer in layers if layer.texture]
    if not textured:
        yield slice(None), Paint(_blended(layers, [layer.colors for layer in layers], on_material))
        return
    top, colors = textured[0], np.concatenate([layer.colors for layer in layers], axis=2)
    kept, mixtures = unique_rows(colors[:, 0])
    is_plain = len(kept) <= _MOST_TEXTURE_COPIES and (colors == colors[:, :1]).all()
    if len(textured) > 1 or not is_plain or _is_outside(top, np.asarray(top.uvs)).any():
        yield slice(None), _atlas(layers, on_material, budget)
        return
    # With one texture and few mixtures of plain colours, the UVs are kept and each mixture is blended into
    # a copy of the texture.
    assert top.texture is not None
    for faces in rows_by_group(mixtures):
        key = (on_material, colors[faces[0], 0].tobytes(), *((each.texture, each.method) for each in layers))
        if key not in copies:
            budget.spend(top.texture.pixels.nbytes, "a layered texture")
            copies[key] = _blended_copy(top.texture, [layer.at(faces[:1]) for layer in layers], on_material)
        yield faces, top.at(faces)._replace(texture=copies[key])


def _covers_all(layer: Paint) -> bool:
    is_solid = layer.texture is not None and not layer.texture.has_alpha and not any(layer.bounded)
    return is_solid and layer.method == "mix"


def _blended_copy(texture: Texture, layers: Sequence[Paint], on_material: bool) -> Texture:
    """Return the texture of one of the layers, blended with the plain colours of the others."""
    texels = texture.pixels.reshape(-1, 4)
    pixels = np.empty_like(texels)
    for block in blocks(len(texels)):
        values = [texels[block] / 255 if layer.texture else layer.colors[0, 0] for layer in layers]
        pixels[block] = np.rint(255 * _blended(layers, values, on_material))
    return Texture(pixels.reshape(texture.pixels.shape), texture.wrap, texture.filter)


def _blended(layers: Sequence[Paint], values: Sequence[Array], on_material: bool) -> Array:
    """Return the opaque sRGB colours that the layers' (..., 4) sRGB `values` make, lowest first."""
    colors, alphas = [linear_from_srgb(each[..., :3]) for each in values], [each[..., 3:] for each in values]
    # The layers above a base material are blended with each other first, and the result is laid over it.
    first = int(on_material and len(layers) > 1)
    upper, upper_alpha = colors[first], alphas[first] if first else np.ones(1)
    for layer, color, alpha in list(zip(layers, colors, alphas, strict=True))[first + 1 :]:
        if layer.method == "multiply":
            upper, upper_alpha = color * upper, alpha * upper_alpha
        else:
            upper, upper_alpha = color * alpha + upper * (1 - alpha), alpha + upper_alpha * (1 - alpha)
    result = srgb_from_linear(upper * upper_alpha + colors[0] * (1 - upper_alpha)).clip(0, 1)
    return np.concatenate([result, np.ones_like(result[..., :1])], axis=-1)


def _atlas(layers: Sequence[Paint], on_material: bool, budget: Budget) -> Paint:
    """Blend layers that are mapped differently into a new texture, with a square cell for each triangle."""
    count = len(layers[0].colors)
    spans = (
        np.ptp(layer.uvs, axis=1).max() * max(layer.texture.pixels.shape[:2])
        for layer in layers
        if layer.texture and layer.uvs is not None
    )
    cell = int(max(min(np.sqrt(_ATLAS_TEXELS / count), max(64, 2 * max(spans))), _LEAST_CELL))
    across = int(np.ceil(np.sqrt(count)))
    down = -(-count // across)
    budget.spend(4 * across * down * cell**2, "a layered texture")
    pixels = np.zeros((down * cell, across * cell, 4), np.uint8)
    texels = pixels.reshape(-1, 4)
    for block in blocks(len(texels)):
        y, x = np.divmod(np.arange(*block.indices(len(texels))), across * cell)
        faces = np.minimum(y // cell * across + x // cell, count - 1)
        # Corners lie at the centres of texels, so that filtering stays inside the cell.
        second, third = x % cell / (cell - 1), y % cell / (cell - 1)
        weights = np.stack([1 - second - third, second, third], axis=1)
        values = [_interpolated(layer.at(faces), weights) for layer in layers]
        texels[block] = np.rint(255 * _blended(layers, values, on_material))
    cells = np.stack(np.divmod(np.arange(count), across)[::-1], axis=1)[:, None]
    uvs = (cell * cells + 0.5 + (cell - 1) * np.array([[0, 0], [1, 0], [0, 1]])) / pixels.shape[1::-1]
    return Paint(np.ones((count, 3, 4)), uvs, Texture(pixels, "clamp"))


def _interpolated(layer: Paint, weights: Array) -> Array:
    """Return a layer's (N, 4) sRGB values in N triangles, at (N, 3) weights of their corners."""
    if layer.texture is None:
        return np.einsum("nc,nck->nk", weights, layer.colors).clip(0, 1)
    uvs = np.einsum("nc,nck->nk", weights, np.asarray(layer.uvs))
    values = _sampled(layer.texture, uvs)
    values[_is_outside(layer, uvs), 3] = 0
    return values


def _is_outside(layer: Paint, uvs: Array) -> Array:
    return np.asarray((((uvs < 0) | (uvs > 1)) & layer.bounded).any(axis=-1))


def _sampled(texture: Texture, uvs: Array) -> Array:
    """Return a texture's (N, 4) values in 0..1 at (N, 2) UVs. 3MF filters in sRGB."""
    sizes = texture.pixels.shape[1::-1]
    spots = uvs * sizes - 0.5
    low, shares = np.divmod(np.rint(spots) if texture.filter == "nearest" else spots, 1)
    values = np.zeros((len(uvs), 4))
    for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = map(_wrapped, (low + step).astype(np.int64).T, sizes, texture.wrap, strict=True)
        values += np.where(step, shares, 1 - shares).prod(axis=1, keepdims=True) * texture.pixels[y, x]
    return values / 255


def _wrapped(texels: Indices, size: int, wrap: str) -> Indices:
    if wrap == "mirror":
        return np.minimum(texels % (2 * size), (-1 - texels) % (2 * size))
    return texels % size if wrap == "repeat" else texels.clip(0, size - 1)
