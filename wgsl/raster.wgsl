// The compute rasteriser finds the nearest triangle at each sample, for many views at once.
//
// raster_small.wgsl gives each triangle to one thread, which draws it or, if it is large, queues it.
// raster_large.wgsl then gives a workgroup to each tile of each queued triangle.
// Both snap vertices to 1/256 pixel and follow the top-left rule, as hardware does.
// include visibility.wgsl

const SUBPIXELS = 256;
const TILE = 64u;  // pixels; also the widest triangle whose edge functions fit 32 bits
const GUARD_BAND = 32768.0;  // pixels; vertices beyond it, or behind the eye, are never projected
const UNPROJECTED = 0x7fffffff;
const MOST_TILES = 1u << 30u;

struct Queued {
    x: vec3i,
    id: u32,
    y: vec3i,
    first_tile: u32,
    low: u32,  // the corners of its box in pixels, x in the lower 16 bits
    high: u32,
    view_index: u32,
}

struct Queue {
    // The number of triangles, then of tiles. One addition takes both, so `first_tile` comes out sorted.
    counts: atomic<u64>,
    most_needed: atomic<u32>,  // 0 unless the queue has overflowed
    length: u32,  // the counts, kept for `large` once they are reset
    tiles: u32,
    triangles: array<Queued>,
}

@group(2) @binding(0) var<storage, read_write> keys: array<atomic<u64>>;
@group(2) @binding(1) var<storage, read_write> queue: Queue;

// From a pixel's corner, in sub-pixels.
fn sample_offset(sample: u32) -> vec2i {
    let is_this = select(vec4f(), vec4f(1.0), samples_in(u32(ANTIALIAS) << sample));
    return vec2i((vec2f(dot(SAMPLES_X, is_this), dot(SAMPLES_Y, is_this)) + 0.5) * f32(SUBPIXELS));
}

fn clip_from_local(instance: Instance, view: View) -> mat4x4f {
    let local = relative_from_local(instance, view);
    let affine = mat4x4f(vec4f(local[0], 0.0), vec4f(local[1], 0.0), vec4f(local[2], 0.0), vec4f(local[3], 1.0));
    let clip = view.clip_from_relative;
    let scale = vec4f(1.0, 1.0, view.key_scale, 1.0);
    return mat4x4f(clip[0] * scale, clip[1] * scale, clip[2] * scale, clip[3] * scale) * affine;
}

// The order of operations is spelled out, so that a vertex lands on the same spot in all its triangles.
fn projected(matrix: mat4x4f, p: vec3f) -> vec4f {
    return fma(matrix[0], vec4f(p.x), fma(matrix[1], vec4f(p.y), fma(matrix[2], vec4f(p.z), matrix[3])));
}

// Columns x, y, z and w, each with a value for the three corners.
fn clip_corners(matrix: mat4x4f, triangle: Triangle, view: View) -> mat4x3f {
    let at = triangle_indices(triangle.instance, triangle.index);
    return transpose(mat3x4f(
        projected(matrix, vertex_at(at.x, triangle.instance, view).position),
        projected(matrix, vertex_at(at.y, triangle.instance, view).position),
        projected(matrix, vertex_at(at.z, triangle.instance, view).position),
    ));
}

// Whether a sample exactly on each edge a x + b y + c = 0 is left out. The inside is positive.
fn left_out(a: vec3i, b: vec3i) -> vec3i {
    return select(vec3i(1), vec3i(), (a > vec3i()) | ((a == vec3i()) & (b > vec3i())));
}

fn is_culled(instance: Instance, counter_clockwise: bool) -> bool {
    return select(-instance.facing, instance.facing, counter_clockwise != MIRRORED_VIEW) == instance.culled;
}

fn draw_sample(triangle: Triangle, id: u32, view: View, view_index: u32, sample: u32, pixel: vec2i, nearness: f32) {
    // This is where the near and far planes clip.
    if nearness >= 0.0 && nearness <= view.key_scale {
        let index = key_index(view_index, sample, vec2u(pixel));
        let key = (u64(bitcast<u32>(nearness)) << 33u) | UNSHADED | u64(id);
        var solid = true;
        if CUTOUT && triangle.instance.cutoff > 0.0 {
            let place = vec2f(pixel) + vec2f(sample_offset(sample)) / f32(SUBPIXELS);
            let surface = surface_at(triangle, view, place, 0u, 0u);
            let alpha = alpha_at(material_at(triangle.instance.material), surface.color.a, surface.footprint);
            solid = alpha >= triangle.instance.cutoff;
        }
        if solid {
            atomicMax(&keys[index], key);
        }
    }
}
