// The compute rasteriser finds the nearest triangle at each sample, for many views at once.
//
// raster_small.wgsl gives each triangle to one thread, which draws it or, if it is large, queues it.
// raster_large.wgsl then gives a workgroup to each tile of each queued triangle.
// Both snap vertices to 1/256 pixel and follow the top-left rule, as hardware does.
// include compute/barycentric.wgsl

const SUBPIXELS = 256;
const TILE = 64u;  // pixels; also the widest triangle whose edge functions fit 32 bits
const GUARD_BAND = 32768.0;  // pixels; vertices beyond it, or behind the eye, are never projected
const UNPROJECTED = 0x7fffffff;
const MOST_TILES = 1u << 30u;

struct Queued {
    x: vec3i,  // of its vertices, in sub-pixels
    id: u32,
    y: vec3i,
    first_tile: u32,
    low: u32,  // the corners of its box in pixels, x in the lower 16 bits
    high: u32,
    view_index: u32,
}

struct Queue {
    // The number of triangles in the upper word, and of their tiles in the lower. One atomic addition reserves
    // both, so the triangles come out sorted by `first_tile`.
    counts: atomic<u64>,
    most_needed: atomic<u32>,  // the length that the queue should have had; 0 unless it has overflowed
    length: u32,  // this and `tiles` are copies of the counts, which `large` reads after those are reset
    tiles: u32,
    triangles: array<Queued>,
}

@group(2) @binding(0) var<storage, read_write> keys: array<atomic<u64>>;
@group(2) @binding(1) var<storage, read_write> queue: Queue;

// A sample's place from its pixel's corner, in sub-pixels.
fn sample_offset(sample: u32) -> vec2i {
    let is_this = select(vec4f(), vec4f(1.0), samples_in(u32(ANTIALIAS) << sample));
    return vec2i((vec2f(dot(SAMPLES_X, is_this), dot(SAMPLES_Y, is_this)) + 0.5) * f32(SUBPIXELS));
}

fn clip_from_local(instance: Instance, view: View) -> mat4x4f {
    let local = relative_from_local(instance, view);
    let affine = mat4x4f(vec4f(local[0], 0.0), vec4f(local[1], 0.0), vec4f(local[2], 0.0), vec4f(local[3], 1.0));
    let clip = view.clip_from_relative;
    let scale = vec4f(1.0, 1.0, view.depth_key_scale, 1.0);
    return mat4x4f(clip[0] * scale, clip[1] * scale, clip[2] * scale, clip[3] * scale) * affine;
}

// The order of operations is spelled out, so that a vertex lands on the same spot in all its triangles.
fn projected(matrix: mat4x4f, p: vec3f) -> vec4f {
    return fma(matrix[0], vec4f(p.x), fma(matrix[1], vec4f(p.y), fma(matrix[2], vec4f(p.z), matrix[3])));
}

// Columns x, y, z and w, each with a value for the three vertices.
fn clip_vertices(matrix: mat4x4f, triangle: Triangle, view: View) -> mat4x3f {
    let at = triangle_indices(triangle.instance, triangle.index);
    return transpose(mat3x4f(
        projected(matrix, pose_at(at.x, triangle.instance, view).position),
        projected(matrix, pose_at(at.y, triangle.instance, view).position),
        projected(matrix, pose_at(at.z, triangle.instance, view).position),
    ));
}

// For edge functions a x + b y + c that are positive inside: 1 where the top-left rule leaves out a sample
// that lies exactly on the edge, and 0 where it takes it.
fn top_left_bias(a: vec3i, b: vec3i) -> vec3i {
    return select(vec3i(1), vec3i(), (a > vec3i()) | ((a == vec3i()) & (b > vec3i())));
}

fn draw_sample(triangle: Triangle, id: u32, view: View, view_index: u32, sample: u32, pixel: vec2i, depth_key: f32) {
    // The near and far planes clip here, sample by sample.
    if depth_key >= 0.0 && depth_key <= view.depth_key_scale {
        let index = key_index(view_index, sample, vec2u(pixel));
        let key = (u64(bitcast<u32>(depth_key)) << 33u) | UNSHADED | u64(id);
        var solid = true;
        if CUTOUT && triangle.instance.alpha_cutoff > 0.0 {
            let place = vec2f(pixel) + vec2f(sample_offset(sample)) / f32(SUBPIXELS);
            solid = !is_cut_out(primitive_of(triangle), point_seen_at(triangle, view, place, 0u, 0u));
        }
        if solid {
            atomicMax(&keys[index], key);
        }
    }
}
