// What the compute rasteriser's kernels share: the visibility buffer, whose keys say what each sample sees.
//
// A key has 64 bits. From the top: 31 bits of depth key, so that atomicMax keeps the nearest surface; a bit that
// is set while the sample awaits shading; and 32 bits that are the triangle's id until it is shaded, and its
// colour afterwards. A key of 0 is the background.
//
// Only the last kernel shades, but all must declare the same bindings to share the scene's bind group.
// include shading/shade.wgsl
// include common/samples.wgsl
// include common/loop_check.wgsl

// A pixel has a key for each of its anti-aliasing samples, then one for its centre.
const CENTRE = select(0u, 4u, ANTIALIAS);
const KEYS_PER_PIXEL = CENTRE + 1u;
const UNSHADED = 0x100000000lu;

// Instances of one run of triangles, for the compute rasteriser.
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
    threads: u32,
    is_last: u32,
}

@group(1) @binding(0) var<uniform> chunk_uniform: Chunk;
@group(1) @binding(1) var<storage> draws: array<Draw>;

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

struct Triangle {
    instance: Instance,
    index: u32,  // in its instance
    // The triangles of that instance which this chunk draws have consecutive ids.
    first_instance_id: u32,
    instance_ids: u32,
}

// Triangle number `nth` of a draw's instance number `copy`.
fn triangle_of(draw: Draw, copy: u32, nth: u32, instance: Instance) -> Triangle {
    return Triangle(instance, draw.first_triangle + nth, draw.first_id + copy * draw.triangles, draw.triangles);
}

fn triangle_with_id(id: u32, view: View) -> Triangle {
    let draw = draw_holding(id, true);
    let nth = id - draw.first_id;
    let copy = select(0u, nth / draw.triangles, MANY_INSTANCES);
    return triangle_of(draw, copy, nth - copy * draw.triangles, instance_at(draw.first_instance + copy, view));
}

fn primitive_of(triangle: Triangle) -> Primitive {
    return Primitive(triangle.instance, material_of(triangle.instance), triangle.index);
}

// Whether a triangle shows its front, given its winding in the picture.
fn shows_front(instance: Instance, counter_clockwise: bool) -> bool {
    return (counter_clockwise != MIRRORED_VIEW) != has_flag(instance, MIRRORED);
}
