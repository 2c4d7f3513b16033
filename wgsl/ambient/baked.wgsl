// Occlusion that has been worked out once, all over the scene's triangles, for any view to read.
//
// A small triangle takes it from its vertices. Any other has a chart of its own: rows of nodes, from its shortest
// edge to the corner opposite, each row spanning the triangle. So all three edges have nodes on them, none lies
// outside, and neighbouring triangles meet without a seam.
//
// One list of entries, two words each, holds all of it. First, for each node id, comes the entry of its face 0.
// Then each face has an entry; see `Chart`. Last, each vertex and node has its front's shares and its back's.
// A bead's entry is all that it has: see `baked_on_bead`.
// include ambient/occlusion.wgsl
// include surface/vertex.wgsl

const BAKED_ROW = 4096u;  // entries

@group(0) @binding(33) var baked_occlusion: texture_2d<u32>;  // if HAS_OCCLUSION_MAPS

fn baked_entry(index: u32) -> vec2u {
    var entry = vec2u();
    entry = textureLoad(baked_occlusion, vec2u(index % BAKED_ROW, index / BAKED_ROW), 0).xy;
    return entry;
}

struct Chart {
    first: u32,  // the entry of its first node; with no steps, what is added to a vertex's index
    steps: vec2u,  // along a row, and from row to row
    apex: u32,  // the corner opposite the shortest edge
}

fn packed_chart(chart: Chart) -> vec2u {
    return vec2u(chart.first, chart.steps.x | (chart.steps.y << 12u) | (chart.apex << 24u));
}

fn unpacked_chart(entry: vec2u) -> Chart {
    return Chart(entry.x, vec2u(entry.y, entry.y >> 12u) & vec2u(0xfffu), entry.y >> 24u);
}

// Three values of a triangle's corners, turned so that the apex's is last.
fn apex_last(values: vec3f, apex: u32) -> vec3f {
    return select(select(values, values.zxy, apex == 1u), values.yzx, apex == 0u);
}

// A view from the centre of the maps, in which relative positions are offsets from that.
fn centred_view() -> View {
    var view: View;
    view.origin = scene.occlusion_centre;
    view.origin_low = scene.occlusion_centre_low;
    return view;
}

// The columns are the offsets of a triangle's corners.
fn corner_offsets(instance: Instance, triangle: u32) -> mat3x3f {
    let at = triangle_indices(instance, triangle);
    let view = centred_view();
    return mat3x3f(
        vertex_at(at.x, instance, view).position,
        vertex_at(at.y, instance, view).position,
        vertex_at(at.z, instance, view).position,
    );
}

// A triangle in its own plane, with the apex last. x runs along the shortest edge, from the foot of the centre.
struct Flattened {
    x: vec3f,
    y: vec2f,  // of the shortest edge, and of the apex
    unit_length: f32,  // in which those are measured
}

// The unit is about the distance from the centre at which the finer maps end, or the plane begins.
fn flattened(corners: mat3x3f, apex: u32) -> Flattened {
    let rows = transpose(corners);
    let turned = transpose(mat3x3f(apex_last(rows[0], apex), apex_last(rows[1], apex), apex_last(rows[2], apex)));
    let along = unit(turned[1] - turned[0]);
    let normal = unit(cross(along, turned[2] - turned[0]));
    let radius = 0.5 * scene.occlusion_texels / scene.occlusion_scales.x;
    let unit_length = select(radius, max(radius, abs(dot(normal, turned[0]))), TWO_SCALES);
    return Flattened(along * turned / unit_length, (cross(normal, along) * turned).xz / unit_length, unit_length);
}

fn row_ends(flat: Flattened, to_apex: f32) -> vec2f {
    return mix(flat.x.xy, flat.x.zz, to_apex);
}

// Nodes are even in these coordinates. Where a wide floor has finer things on it, they thin out away from those.
fn thinned(x: vec3f) -> vec3f {
    return select(x, sign(x) * log2(1.0 + 0.6931472 * abs(x)), TWO_SCALES);
}

fn unthinned(x: f32) -> f32 {
    return sign(x) * (exp2(abs(x)) - 1.0) / 0.6931472;
}

// Between a share of the way from one end to the other, and that share in thinned coordinates.
fn thinned_share(ends: vec2f, share: f32) -> f32 {
    let at = thinned(vec3f(ends, mix(ends.x, ends.y, share)));
    return select(share, (at.z - at.x) / (at.y - at.x), TWO_SCALES && at.y - at.x > 1e-3);
}

fn unthinned_share(ends: vec2f, share: f32) -> f32 {
    let at = thinned(ends.xyy);
    let place = unthinned(mix(at.x, at.y, share));
    return select(share, (place - ends.x) / (ends.y - ends.x), TWO_SCALES && at.y - at.x > 1e-3);
}

fn baked_shares(index: u32, is_front: bool) -> vec3f {
    let entry = baked_entry(index);
    return unpacked_roots(select(entry.y, entry.x, is_front));
}

// For each channel, the share of ambient light at a point of a triangle, on the side of a face that `is_front`.
// `normal_sign` is as in Surface.
fn baked_ambient(instance: Instance, triangle: u32, barycentric: vec3f, is_front: bool, normal_sign: f32) -> vec3f {
    let chart = unpacked_chart(baked_entry(baked_entry(u32(instance.node_id)).x + instance.first_face + triangle));
    let weights = saturate(apex_last(barycentric, chart.apex));
    var place = vec2f(weights.y / max(weights.x + weights.y, 1e-20), weights.z);
    if TWO_SCALES {
        let flat = flattened(corner_offsets(instance, triangle), chart.apex);
        place = saturate(vec2f(thinned_share(row_ends(flat, place.y), place.x), thinned_share(flat.y, place.y)));
    }
    let steps = vec2f(vec2i(chart.steps));
    let cell = max(min(floor(place * steps), steps - 1.0), vec2f());
    let share = place * steps - cell;
    let row = chart.steps.x + 1u;
    var entries = u32(i32(cell.y)) * row + u32(i32(cell.x)) + vec4u(0u, 1u, row, row + 1u);
    var shares = vec4f(1.0 - share.x, share.x, 1.0 - share.x, share.x) * vec4f(1.0 - share.yy, share.yy);
    var side = is_front;
    if chart.steps.x == 0u {
        entries = triangle_indices(instance, triangle).xyzz;
        shares = vec4f(saturate(barycentric), 0.0);
        side = normal_sign > 0.0;
    }
    entries += chart.first;
    return mat4x3f(
        baked_shares(entries.x, side), baked_shares(entries.y, side),
        baked_shares(entries.z, side), baked_shares(entries.w, side),
    ) * shares;
}

// The share of ambient light on a sphere or a disc is taken to be linear in the normal. Its entry holds the slope
// and then the mean, as four half floats. That is exact beside a floor, and smooths the contacts between spheres.
fn baked_on_bead(instance: Instance, point: u32, normal: vec3f) -> f32 {
    let entry = baked_entry(baked_entry(u32(instance.node_id)).x + instance.first_face + point);
    return saturate(dot(vec4f(unpack2x16float(entry.x), unpack2x16float(entry.y)), vec4f(normal, 1.0)));
}
