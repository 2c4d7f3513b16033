// Makes each level of the atlas's new images from the level before it, and fills the gutters.
// include surface/atlas.wgsl

const TILE_WIDTH = 64;
const TILE_HEIGHT = 32;

// The part of a level that one workgroup writes.
struct Tile {
    image: vec4u,
    corner: vec2i,
    level: u32,
}

@group(0) @binding(0) var<storage> tiles: array<Tile>;  // those of the smallest levels first
@group(0) @binding(1) var page: texture_storage_2d_array<r32uint, read_write>;
// The page of the images' tails, if that is not the page of their bases.
@group(0) @binding(2) var tail_page: texture_storage_2d_array<r32uint, read_write>;  // if MANY_ATLAS_PAGES

fn load(image: AtlasImage, level: MipLevel, at: vec2i) -> u32 {
    if !is_in_base_page(image, level) { return textureLoad(tail_page, level.origin + at, level.layer).x; }
    return textureLoad(page, level.origin + at, level.layer).x;
}

fn store(image: AtlasImage, level: MipLevel, at: vec2i, texel: u32) {
    if !is_in_base_page(image, level) { textureStore(tail_page, level.origin + at, level.layer, vec4u(texel)); return; }
    textureStore(page, level.origin + at, level.layer, vec4u(texel));
}

fn is_in_base_page(image: AtlasImage, level: MipLevel) -> bool {
    return level.page == image.base.z / PAGE_LAYERS;
}

// The 2 x 2 texels from `at` on, row by row.
fn four_texels(image: AtlasImage, source: MipLevel, at: vec2i) -> vec4u {
    let a = min(at, source.size - 1);
    let b = min(at + 1, source.size - 1);
    return vec4u(
        load(image, source, a), load(image, source, vec2i(b.x, a.y)),
        load(image, source, vec2i(a.x, b.y)), load(image, source, b),
    );
}

// The mean of the source under a tent that reaches `radius` texels from `centre`.
fn mean_around(image: AtlasImage, source: MipLevel, centre: vec2f, radius: vec2f) -> vec4f {
    let first = max(vec2i(centre - radius + 0.5), vec2i());
    let end = min(vec2i(centre + radius + 0.5), source.size);
    var sum = vec4f();
    var total = 0.0;
    var at = first;
    loop {
        let pairs = at.xxyy + vec4i(0, 1, 0, 1);
        let heights = saturate(1.0 - abs(vec4f(pairs) + 0.5 - centre.xxyy) * (1.0 / radius).xxyy);
        let inside = select(vec4f(), heights, pairs < end.xxyy);
        let weights = inside.xyxy * inside.zzww;
        sum += texel_sum(image, four_texels(image, source, at), weights);
        total += dot(weights, vec4f(1.0));
        continuing {
            at = select(vec2i(first.x, at.y + 2), vec2i(at.x + 2, at.y), at.x + 2 < end.x);
            break if at.y >= end.y;
        }
    }
    return straight_color(image, sum * (1.0 / total));
}

// Ties go to the even byte, since rounding them all up would brighten each level in turn.
fn packed_texel(image: AtlasImage, color: vec4f) -> u32 {
    let stored = vec4f(select(color.rgb, srgb_from_linear(color.rgb), holds_srgb(image)), color.a);
    let bytes = vec4u(vec4i(round(255.0 * saturate(stored))));
    return bytes.r | (bytes.g << 8u) | (bytes.b << 16u) | (bytes.a << 24u);
}

// A thread takes a column of a tile. A dispatch writes only the level of its last tile: that tells it which level
// is due without a bind group for each.
@compute @workgroup_size(TILE_WIDTH)
fn shrink(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) column: u32,
) {
    let tile = tiles[group.x];
    let is_due = tile.level == tiles[groups.x - 1u].level;
    let image = unpack_image(tile.image);
    let level = mip_level(image, tile.level);
    let source = mip_level(image, max(tile.level, 1u) - 1u);  // level 0's gutter is copied from level 0
    let scale = vec2f(source.size) / vec2f(level.size);
    // Halving takes the mean of 2 x 2 texels. Any other scale needs a wider filter, or fine patterns would beat.
    let radius = select(scale, vec2f(1.0), all(source.size == 2 * level.size));
    // A level 0 that spans its page has no gutter on that side.
    let last = level.size - vec2i((level.size == vec2i(textureDimensions(page))) & vec2(tile.level == 0u));
    let last_row = select(-1, min(tile.corner.y + TILE_HEIGHT - 1, last.y), is_due);

    var at = tile.corner + vec2i(i32(column), 0);
    if at.x > last.x || at.y > last_row {
        return;
    }
    loop {
        let centre = (vec2f(select(at, vec2i(), at == level.size)) + 0.5) * scale;
        store(image, level, at, packed_texel(image, mean_around(image, source, centre, radius)));
        continuing {
            at.y++;
            break if at.y > last_row;
        }
    }
}
