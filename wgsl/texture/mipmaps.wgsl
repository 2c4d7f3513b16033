// Makes each level of the atlas's new images from the level before it, and fills the gutters.
// include texture/atlas.wgsl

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

// A filter that reaches `radius` texels from `centre`, and so covers those from `first` to before `end`.
struct Tent {
    centre: vec2f,
    radius: vec2f,
    first: vec2i,
    end: vec2i,
}

fn tent_over(source: MipLevel, centre: vec2f, radius: vec2f) -> Tent {
    let first = max(vec2i(centre - radius + 0.5), vec2i());
    return Tent(centre, radius, first, min(vec2i(centre + radius + 0.5), source.size));
}

// The weights of `four_texels`.
fn tent_weights(tent: Tent, at: vec2i) -> vec4f {
    let pairs = at.xxyy + vec4i(0, 1, 0, 1);
    let heights = saturate(1.0 - abs(vec4f(pairs) + 0.5 - tent.centre.xxyy) * (1.0 / tent.radius).xxyy);
    let inside = select(vec4f(), heights, pairs < tent.end.xxyy);
    return inside.xyxy * inside.zzww;
}

fn next_in_tent(tent: Tent, at: vec2i) -> vec2i {
    return select(vec2i(tent.first.x, at.y + 2), vec2i(at.x + 2, at.y), at.x + 2 < tent.end.x);
}

// The mean of the source under a tent.
fn mean_around(image: AtlasImage, source: MipLevel, centre: vec2f, radius: vec2f) -> vec4f {
    let tent = tent_over(source, centre, radius);
    var sum = vec4f();
    var total = 0.0;
    var at = tent.first;
    loop {
        let weights = tent_weights(tent, at);
        sum += texel_sum(image, four_texels(image, source, at), weights);
        total += dot(weights, vec4f(1.0));
        continuing {
            at = next_in_tent(tent, at);
            break if at.y >= tent.end.y;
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

// The texels of a tile that one thread writes. There are none if `last_row` is before the first.
struct Column {
    image: AtlasImage,
    number: u32,  // of the level
    level: MipLevel,
    first: vec2i,
    last_row: i32,
}

// A dispatch writes only the level of its last tile: that tells it which level is due without a bind group for each.
fn column_of(group: u32, groups: u32, thread: u32) -> Column {
    let tile = tiles[group];
    let image = unpack_image(tile.image);
    let level = mip_level(image, tile.level);
    // A level 0 that spans its page has no gutter on that side.
    let last = level.size - vec2i((level.size == vec2i(textureDimensions(page))) & vec2(tile.level == 0u));
    let first = tile.corner + vec2i(i32(thread), 0);
    let is_due = tile.level == tiles[groups - 1u].level && first.x <= last.x;
    return Column(image, tile.level, level, first, select(-1, min(first.y + TILE_HEIGHT - 1, last.y), is_due));
}

// Where the centre of a level's texel lies in another level. The gutter repeats the first column and row.
fn centre_in(source: MipLevel, level: MipLevel, at: vec2i) -> vec2f {
    return (vec2f(select(at, vec2i(), at == level.size)) + 0.5) * (vec2f(source.size) / vec2f(level.size));
}

// Halving takes the mean of 2 x 2 texels. Any other scale needs a wider filter, or fine patterns would beat.
fn shrinking_radius(source: MipLevel, level: MipLevel) -> vec2f {
    return select(vec2f(source.size) / vec2f(level.size), vec2f(1.0), all(source.size == 2 * level.size));
}

@compute @workgroup_size(TILE_WIDTH)
fn shrink(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let column = column_of(group.x, groups.x, thread);
    let image = column.image;
    let source = mip_level(image, max(column.number, 1u) - 1u);  // level 0's gutter is copied from level 0
    let radius = shrinking_radius(source, column.level);
    var at = column.first;
    if at.y > column.last_row {
        return;
    }
    loop {
        let mean = mean_around(image, source, centre_in(source, column.level, at), radius);
        store(image, column.level, at, packed_texel(image, mean));
        continuing {
            at.y++;
            break if at.y > column.last_row;
        }
    }
}
