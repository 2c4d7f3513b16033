// What the compute rasteriser's kernels share: the visibility buffer, whose keys say what each sample sees.
//
// A key has 64 bits. From the top: 31 bits of depth key, so that atomicMax keeps the nearest surface; a bit that
// is set while the sample awaits shading; and 32 bits that are the triangle's id until it is shaded, and its
// colour afterwards. A key of 0 is the background.
//
// Not every kernel uses every binding, but all declare the same ones to share their bind groups.
// include compute/key_options.wgsl
// include surface/barycentric.wgsl
// include shading/shade.wgsl
// include common/loop_check.wgsl
// include transparency/lists.wgsl

// A pixel has 1, 5 or 6 keys. With anti-aliasing or blending, each of four samples has one before the centre's.
// With points as well, a last one is for squares that cover the whole pixel, and counts for all the others.
const HAS_SAMPLES = KEYS_PER_PIXEL > 1u;
const CENTRE = select(0u, 4u, HAS_SAMPLES);
const WHOLE_PIXEL = KEYS_PER_PIXEL - 1u;
const UNSHADED = 0x100000000lu;

// A large primitive, which waits for a workgroup for each of its tiles.
struct Queued {
    x: vec3i,  // of its vertices, in sub-pixels
    id: u32,
    y: vec3i,
    first_tile: u32,  // until the tiles are counted, the number of its own
    low: u32,  // the corners of its box in pixels, x in the lower 16 bits
    high: u32,
    view_index: u32,
}

// Threads that count on one word wait for each other, so layers are taken from many pools. The pools own runs of
// POOL_RUN layers in turn.
const POOLS = 256u;
const POOL_RUN = 32u;
const POOL_BYTES = 128u;  // a cache line

struct Pool {
    taken: atomic<u32>,
    first_unshaded: u32,
    @size(POOL_BYTES - 8u) end_unshaded: u32,
}

fn link_of(pool: u32, nth: u32) -> u32 {
    return 1u + (min(nth / POOL_RUN, 1u << 17u) * POOLS + pool) * POOL_RUN + nth % POOL_RUN;
}

struct Queue {
    pools: array<Pool, POOLS>,
    // Python reads these three, which are 0 unless work was left undone.
    length_needed: u32,
    layers_needed: u32,
    has_unsorted_list: u32,
    arrivals: atomic<u32>,
    length: u32,  // a copy of `arrivals`, which is read after that is reset
    tiles: u32,
    primitives: array<Queued>,
}

// These two are one buffer. Metal can take the maximum of a 64-bit atomic, but cannot load or store it.
@group(1) @binding(1) var<storage, read_write> atomic_keys: array<atomic<Key>>;
@group(1) @binding(2) var<storage, read_write> keys: array<u64>;
@group(1) @binding(3) var<storage, read_write> queue: Queue;
@group(1) @binding(4) var<storage, read_write> heads: array<atomic<u32>>;  // of each pixel's list of layers

// Instances of one run of primitives. A point counts as one triangle, and a line as those of its band.
struct Draw {
    first_thread: u32,
    first_id: u32,
    first_instance: u32,
    first_triangle: u32,
    triangles: u32,
    threads: u32,  // for each instance
}

// As many draws as 32-bit triangle ids can tell apart, from one page of geometry.
struct Chunk {
    first_draw: Draw,
    @align(16) draws: u32,
    first_thread: u32,  // with `end_thread`, those that draw the kind of primitive in hand
    end_thread: u32,
    is_last: u32,
}

@group(2) @binding(0) var<uniform> chunk_uniform: Chunk;
@group(2) @binding(1) var<storage> draws: array<Draw>;  // mirrored on a CPU

var<private> chunk: Chunk;

fn load_chunk_uniforms() {
    load_uniforms();
    chunk = chunk_uniform;
}

fn view_at(index: u32) -> View {
    if ONE_VIEW {
        return views[0];
    }
    return views[index];
}

// Each sample has an image of keys to itself, so that neighbouring threads touch neighbouring memory.
fn key_index(view_index: u32, sample: u32, pixel: vec2u) -> u32 {
    let size = vec2u(image_size);
    return ((view_index * KEYS_PER_PIXEL + sample) * size.y + pixel.y) * size.x + pixel.x;
}

// A key's depth and its bit for shading. A CPU loads a whole key as quickly as one word of it.
fn upper_word(key: u64) -> u32 {
    return u32(key >> 32u);
}

fn head_index(view_index: u32, pixel: vec2u) -> u32 {
    let size = vec2u(image_size);
    return (view_index * size.y + pixel.y) * size.x + pixel.x;
}

// The last draw whose first id, or first thread, is at most `wanted`.
fn draw_holding(wanted: u32, is_id: bool) -> Draw {
    if !MANY_INSTANCES {
        return chunk.first_draw;
    }
    var low = 0u;
    for (var left = chunk.draws; left > 1u; left -= left >> 1u) {
        let middle = low + (left >> 1u);
        let first = select(draws[middle].first_thread, draws[middle].first_id, is_id);
        low = select(low, middle, first <= wanted);
    }
    return draws[low];
}

// Triangle number `nth` of a draw's instance number `copy`.
fn triangle_of(draw: Draw, copy: u32, nth: u32, instance: Instance) -> Triangle {
    let first_id = draw.first_id + copy * draw.triangles;
    return Triangle(instance, draw.first_triangle + nth, first_id, select(0u, draw.triangles, is_among(instance, FACES)));
}

fn triangle_with_id(id: u32, view: View) -> Triangle {
    let draw = draw_holding(id, true);
    let nth = id - draw.first_id;
    let copy = select(0u, nth / draw.triangles, MANY_INSTANCES);
    return triangle_of(draw, copy, nth - copy * draw.triangles, instance_at(draw.first_instance + copy, view));
}
