// What the compute rasteriser's kernels share: the keys that say which triangle each sample sees.
//
// A key holds, from the top: 31 bits of nearness, a bit that is set while the sample awaits shading,
// and 32 bits that are the triangle's id until then and its colour afterwards. 0 is the background.
// include surface.wgsl

// A pixel has a key for each of its anti-aliasing samples, then one for its centre.
const CENTRE = select(0u, 4u, ANTIALIAS);
const KEYS_PER_PIXEL = CENTRE + 1u;
const UNSHADED = 0x100000000lu;

@group(1) @binding(0) var<uniform> chunk_row: Chunk;
@group(1) @binding(1) var<storage> draws: array<Draw>;

var<private> chunk: Chunk;

fn read_chunk() {
    read_scene();
    chunk = chunk_row;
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
    siblings: vec2u,  // the first id in its draw that has the same instance, and how many do
}

fn triangle_of(draw: Draw, copy: u32, nth: u32, instance: Instance) -> Triangle {
    return Triangle(instance, draw.first_triangle + nth, vec2u(draw.first_id + copy * draw.triangles, draw.triangles));
}

fn triangle_with(id: u32, view: View) -> Triangle {
    let draw = draw_holding(id, true);
    let nth = id - draw.first_id;
    let copy = select(0u, nth / draw.triangles, MANY_INSTANCES);
    return triangle_of(draw, copy, nth - copy * draw.triangles, instance_at(draw.first_instance + copy, view));
}

// A pixel's samples that a triangle covers, given its unnormalised weights at the centre and their slopes.
fn samples_under(areas: vec3f, slopes: mat2x3f) -> u32 {
    let weights = mat3x4f(vec4f(1.0), SAMPLES_X, SAMPLES_Y) * transpose(mat3x3f(areas, slopes[0], slopes[1]));
    let least = min(weights[0], min(weights[1], weights[2]));
    let most = max(weights[0], max(weights[1], weights[2]));
    return coverage_of((least > vec4f()) | (most < vec4f()));
}

// The point of a triangle that is seen at a place in the image, given in pixels. If it is `seen` at some of
// a pixel's samples, the point moves to the middle of those and of any that it covers `behind` others,
// which is where hardware shades.
fn surface_at(triangle: Triangle, view: View, place: vec2f, seen: u32, behind: u32) -> Surface {
    let at = triangle_indices(triangle.instance, triangle.index);
    let a = corner_at(at.x, triangle.instance, view);
    let b = corner_at(at.y, triangle.instance, view);
    let c = corner_at(at.z, triangle.instance, view);
    let clip = transpose(
        view.clip_from_relative * mat3x4f(vec4f(a.position, 1.0), vec4f(b.position, 1.0), vec4f(c.position, 1.0))
    );
    let pixel = vec2f(2.0, -2.0) / view.size;
    let ndc = place * pixel + vec2f(-1.0, 1.0);
    let x = clip[0] - ndc.x * clip[3];
    let y = clip[1] - ndc.y * clip[3];
    // Perspective-correct, and right for triangles that cross the eye's plane.
    var areas = cross(x, y);
    let slopes = mat2x3f(cross(y, clip[3]) * pixel.x, cross(clip[3], x) * pixel.y);
    if ANTIALIAS && seen != 0u {
        areas += slopes * centroid_of(seen | (behind & samples_under(areas, slopes)));
    }
    let area = dot(areas, vec3f(1.0));
    let exact = areas * (1.0 / area);
    let rates = slopes * (1.0 / area);
    let dx = rates[0] - exact * dot(rates[0], vec3f(1.0));
    let dy = rates[1] - exact * dot(rates[1], vec3f(1.0));

    // Snapping to the sub-pixel grid can put a sample just outside a triangle, which may be edge-on.
    let inside = select(vec3f(1.0), max(exact, vec3f()), is_finite(exact));
    let weights = inside / max(dot(inside, vec3f(1.0)), 1e-30);
    let winding = select(-HANDEDNESS, HANDEDNESS, area >= 0.0);
    let culled = triangle.instance.culled;
    let side = select(-culled, winding * triangle.instance.facing, culled == 0.0);
    let edges = mat2x3f(b.position - a.position, c.position - a.position);
    let plane = plane_normal(cross(edges[0], edges[1]) * side * triangle.instance.facing, view);
    let normals = mat3x3f(a.normal, b.normal, c.normal);
    let uvs = mat3x4f(a.uvs, b.uvs, c.uvs);
    return Surface(
        a.position + edges * weights.yz,
        normals * weights,
        change_of(normals * dx, normals * dy),
        change_of(edges * dx.yz, edges * dy.yz),
        plane,
        side,
        select(vec4f(1.0), mat3x4f(a.color, b.color, c.color) * weights, VERTEX_COLORS),
        Footprint(uvs * weights, uvs * dx, uvs * dy),
        Barycentric(weights, dx, dy),
    );
}
