"""The textures on the device, with their mipmaps, in one texture array, or in several if they are many."""

import weakref
from collections.abc import Mapping, Sequence
from itertools import islice

import wgpu

from ..._util.arrays import Array
from ..device import native
from ..device.gpu import Gpu
from ..shaders.program import Resources, compiled
from .atlas_image import AtlasImage, AtlasPlace, Block, ImageKey, Size, block_sizes
from .charts import Coverage
from .masks import Masks
from .mipmaps import make_masked_mipmaps, make_mipmaps
from .packing import area_of, cut_from, paged

_MOST_PAGES = 8  # as texture.wgsl declares
_PAGE_TEXELS = 500 << 20  # lavapipe and Direct3D allocate less than 2 GiB at a time
# Images stay in case they come back: this much of them, or as much as the previous scene had.
_IDLE_TEXELS = 32 << 20
_LEAST_SHARE_USED = 0.6  # of the room that the pages were made with; below it, smaller ones are made
_WORTH_FREEING = 8 << 20  # texels of dropped images; fewer can wait until the materials change
_SMALL_IMAGE = 512, 512  # large pages are made with room for one more of these
_WAITING_BYTES = 64 << 20  # of copies that wgpu holds until the next submission
_Usage = wgpu.TextureUsage


class Atlas:
    """Holds the images that were last asked for and some earlier ones, so that only new ones go up.

    `places` has them all, the least recently wanted first. A new image goes into free blocks. If it fits
    none, all are packed anew, and the device copies those that it has into the new `pages`.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.pages: list[wgpu.GPUTextureView] = []
        self._free: list[Block] = []
        self.places: dict[ImageKey, AtlasPlace] = {}
        self._pixels: dict[ImageKey, weakref.ref[Array]] = {}
        self._masks = Masks(gpu)
        # The digests of the charts that each image's levels were made for. Charts would keep meshes alive.
        self._made_for: dict[ImageKey, set[bytes]] = {}
        self._dropped_texels: list[int] = []  # of each image that has died since the last `hold`
        self._room = self._previous_texels = 0
        self._no_page = self._new_view((1, 1, 1))
        self._sampler = compiled(
            gpu,
            "atlas sampler",
            lambda: gpu.device.create_sampler(address_mode_u="repeat", address_mode_v="repeat"),
        )

    @property
    def resources(self) -> Resources:
        """What each variable in texture.wgsl is bound to."""
        views = self.pages or [self._no_page]
        count = _MOST_PAGES if len(views) > 1 else 1
        pages = {f"atlas{index}": views[index % len(views)] for index in range(count)}
        return {**pages, "atlas_sampler": self._sampler}

    @property
    def has_much_to_free(self) -> bool:
        """Whether the user has dropped so many images that `hold` should be called again to free them."""
        return sum(self._dropped_texels) > _WORTH_FREEING

    def has(self, image: AtlasImage) -> bool:
        """Return whether an image is here. A new array may have the id of one that has died."""
        return image.key in self._pixels and self._pixels[image.key]() is image.pixels

    def hold(self, images: Sequence[AtlasImage]) -> None:
        """Make sure that `places` has these images. Any image's place may change.

        Their levels are left to `update_mipmaps`.
        """
        wanted = {each.key: each for each in images}
        self._dropped_texels.clear()
        for key in [key for key, pixels in self._pixels.items() if pixels() is None]:
            self._release(key)
        if wanted:
            self._release_idle(wanted)
        new = {key: each for key, each in wanted.items() if key not in self.places}
        texels = sum(map(_texels_of, self.places.values())) + sum(map(self._texels_for, new.values()))
        if texels < _LEAST_SHARE_USED * self._room or not self._find_room(new):
            self._pack(new)
        self._upload(new)
        self._pixels |= {key: self._watched(each) for key, each in new.items()}
        for key in wanted:
            self.places[key] = self.places.pop(key)

    def update_mipmaps(self, coverages: Mapping[ImageKey, Coverage]) -> bool:
        """Make the levels of those held images that have none for this coverage. Return whether any were."""
        gpu, places, masks = self._gpu, self.places, self._masks
        digests = {key: {chart.digest for chart in each} for key, each in coverages.items()}
        stale = [key for key in coverages if self._made_for.get(key) != digests[key]]
        masks.keep_only({(each, places[key].size) for key, each in coverages.items()})
        if not stale:
            return False
        is_masked = {key: masks.can_draw(coverages[key]) for key in stale}
        if masked := [key for key in stale if is_masked[key]]:
            views = masks.drawn([(coverages[key], places[key].size) for key in masked])
            make_masked_mipmaps(gpu, self.pages, [places[key] for key in masked], views)
        make_mipmaps(gpu, self.pages, [places[key] for key in stale if not is_masked[key]])
        # Submitted at once, they are made while the host compiles the scene's shaders.
        gpu.submit(native.finish(native.begin(gpu.device)))
        self._made_for |= {key: digests[key] for key in stale}
        return True

    def _watched(self, image: AtlasImage) -> weakref.ref[Array]:
        dropped, texels = self._dropped_texels, self._texels_for(image)
        return weakref.ref(image.pixels, lambda _: dropped.append(texels))

    def _release(self, key: ImageKey) -> None:
        self._free += self.places.pop(key).blocks
        del self._pixels[key]
        self._made_for.pop(key, None)

    def _release_idle(self, wanted: dict[ImageKey, AtlasImage]) -> None:
        """Keep only the latest of the images that are not wanted, and too few to need another page."""
        texels = sum(map(self._texels_for, wanted.values()))
        allowed = min(max(_IDLE_TEXELS, self._previous_texels), _PAGE_TEXELS // 2 - texels)
        self._previous_texels = texels
        for key in [key for key in reversed(self.places) if key not in wanted]:
            if (allowed := allowed - _texels_of(self.places[key])) < 0:
                self._release(key)

    def _blocks_for(self, image: AtlasImage) -> tuple[Size, ...]:
        side = self._gpu.texture_side
        return block_sizes(image.size_within(side), image.mipmapped, side)

    def _texels_for(self, image: AtlasImage) -> int:
        return area_of(self._blocks_for(image))

    def _place_for(self, image: AtlasImage, blocks: tuple[Block, ...]) -> AtlasPlace:
        return AtlasPlace(image.size_within(self._gpu.texture_side), image.flags, blocks)

    def _find_room(self, new: dict[ImageKey, AtlasImage]) -> bool:
        """Give all of these images places in free blocks, or return False and give none."""
        free, places = self._free, {}
        for key, image in sorted(new.items(), key=lambda item: -item[1].pixels.size):
            if (cut := cut_from(free, self._blocks_for(image))) is None:
                return False
            blocks, free = cut
            places[key] = self._place_for(image, blocks)
        self._free = free
        self.places |= places
        return True

    def _pack(self, new: dict[ImageKey, AtlasImage]) -> None:
        """Make new pages, with places for what the old ones hold and for `new`."""
        old_pages, old_places = self.pages, self.places
        added = [size for image in new.values() for size in self._blocks_for(image)]
        sizes = [size for place in old_places.values() for size in _sizes_of(place)] + added
        sizes += self._spare_room(area_of(sizes), added if old_places else [])
        packed = paged(sizes, self._gpu.texture_side, _PAGE_TEXELS, _MOST_PAGES) if sizes else []
        blocks = (block for _, block in sorted(item for page in packed for item in page.blocks.items()))
        self.places = {
            key: place._replace(blocks=tuple(islice(blocks, len(place.blocks))))
            for key, place in old_places.items()
        }
        for key, image in new.items():
            self.places[key] = self._place_for(image, tuple(islice(blocks, len(self._blocks_for(image)))))
        self._free = [*blocks, *(block for page in packed for block in page.free)]
        self.pages, self._room = [self._new_view(page.extent) for page in packed], area_of(sizes)
        if old_places:
            self._copy_from(old_pages, old_places)

    def _spare_room(self, texels: int, added: list[Size]) -> list[Size]:
        """Return blocks to keep free beside so many texels. Blocks like those just `added` may follow."""
        if texels > _PAGE_TEXELS // 2:
            return []
        small = list(block_sizes(_SMALL_IMAGE, True, self._gpu.texture_side))
        spare = small if texels > 32 * area_of(small) else []
        return spare + added * min(texels // max(4 * area_of(added), 1), 16)

    def _copy_from(
        self, old_pages: list[wgpu.GPUTextureView], old_places: dict[ImageKey, AtlasPlace]
    ) -> None:
        encoder = native.begin(self._gpu.device)
        for key, old in old_places.items():
            for source, target in zip(old.blocks, self.places[key].blocks, strict=True):
                encoder.copy_texture_to_texture(
                    _corner(old_pages, source),
                    _corner(self.pages, target),
                    (source.width, source.height, 1),
                )
        self._gpu.submit(native.finish(encoder))

    def _upload(self, new: dict[ImageKey, AtlasImage]) -> None:
        gpu, waiting = self._gpu, 0
        for key, image in new.items():
            place, pixels = self.places[key], image.pixels_within(gpu.texture_side)
            corner = _corner(self.pages, place.blocks[0])
            gpu.queue.write_texture(corner, pixels, {"bytes_per_row": 4 * place.size[0]}, (*place.size, 1))
            if (waiting := waiting + pixels.nbytes) > _WAITING_BYTES:
                gpu.flush()
                waiting = 0

    def _new_view(self, extent: tuple[int, int, int]) -> wgpu.GPUTextureView:
        usage = _Usage.TEXTURE_BINDING | _Usage.STORAGE_BINDING | _Usage.COPY_SRC | _Usage.COPY_DST
        texture = self._gpu.device.create_texture(size=extent, format="r32uint", usage=usage)
        return texture.create_view(dimension="2d-array")


def _sizes_of(place: AtlasPlace) -> tuple[Size, ...]:
    return tuple((block.width, block.height) for block in place.blocks)


def _texels_of(place: AtlasPlace) -> int:
    return area_of(_sizes_of(place))


def _corner(pages: list[wgpu.GPUTextureView], block: Block) -> dict[str, object]:
    return {"texture": pages[block.page].texture, "origin": (block.x, block.y, block.layer)}
