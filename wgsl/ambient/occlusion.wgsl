// How much of the ambient light reaches a point, from orthographic maps of the scene all round.
//
// The sky is gathered into lights at both ends of some axes. An axis has two maps: the heights along it of the
// highest surface, and of the lowest. Heights run from 0 to 1 across `scene.occlusion_reach` on each side of the
// scene's centre. With TWO_SCALES, a coarser set of maps follows. Points are given as offsets from that centre.
// include ambient/sky.wgsl

const MAPS_PER_LAYER = 4u;  // one below the other, since a texture may have only 256 layers
// In texels. A map sees up to half a texel to one side, so a point looks from a little above its surface, and is
// blocked only by what clearly rises above that surface's plane. The plane itself never blocks it, at any slope.
const LIFT = 0.75;
const LEAST_RISE = 0.4;
const NEAR = 2.5;  // a blocker that ends within this many texels makes a corner with the surface

@group(0) @binding(30) var occlusion_maps: texture_2d_array<u32>;  // if HAS_OCCLUSION_MAPS
// A texel for each axis: its direction, projected stereographically, and then the red, green and blue of both ends.
@group(0) @binding(31) var occlusion_axes: texture_2d<u32>;  // if HAS_OCCLUSION_MAPS
@group(0) @binding(32) var filtered_ground: texture_2d<f32>;  // if HAS_OCCLUSION_MAPS

// The ground's table at a place, which is measured from the foot of the centre. See ground.wgsl.
fn ground_table_at(place: vec2f) -> vec2f {
    let uv = 0.5 + 0.5 * place / (abs(place) + scene.ground_scale);
    var value = vec2f();
    value = textureSampleLevel(filtered_ground, filtered_sampler, uv, 0.0).xy;
    return value;
}

fn offset_from_centre(position: vec3f, view: View) -> vec3f {
    return position - relative_to(view, scene.occlusion_centre, scene.occlusion_centre_low);
}

// The way from one side of a surface to the end of an axis that it faces.
struct Sightline {
    light: vec3f,  // of that end, times the cosine
    is_open: bool,
    ends_near: bool,
    map: u32,
    texel: vec2u,
    height: f32,  // the point's own, as the map has heights
}

// A vector in the axes of a map: the mirror image in which z is the axis's direction.
fn in_map_axes(v: vec3f, mirror: vec3f) -> vec3f {
    let along = mirror.z * (dot(mirror.xy, v.xy) + v.z);
    return vec3f(v.xy - mirror.xy * along, along - v.z);
}

// It is 0 where there is nothing.
fn height_at(texel: vec2u, map: u32) -> f32 {
    let below = vec2u(0u, map % MAPS_PER_LAYER * u32(scene.occlusion_texels));
    var key = 0u;
    key = textureLoad(occlusion_maps, texel + below, map / MAPS_PER_LAYER, 0).x;
    return bitcast<f32>(key >> u32(PACKED_HEIGHTS));
}

fn axis_words(axis: u32) -> vec4u {
    var words = vec4u();
    words = textureLoad(occlusion_axes, vec2u(axis, 0u), 0);
    return words;
}

fn mirror_of(words: vec4u) -> vec3f {
    let projected = vec2f(bitcast<vec2i>(vec2u(words.x << 16u, words.x)) >> vec2u(16u)) * (1.0 / 32767.0);
    return vec3f(projected, 2.0 / (1.0 + dot(projected, projected)));
}

// `side` is 1 for the side that the normal is on, and -1 for the other. That is the smooth normal: a face's own would
// show each triangle in a crease.
fn sightline_along(axis: u32, words: vec4u, offset: vec3f, normal: vec3f, side: f32) -> Sightline {
    let mirror = mirror_of(words);
    let point = in_map_axes(offset, mirror);
    let facing = side * in_map_axes(normal, mirror);
    let is_far_end = facing.z < 0.0;
    let end = sign_of(!is_far_end);
    let color = vec3f(vec3i(select(words.yzw & vec3u(0xffffu), words.yzw >> vec3u(16u), is_far_end)));

    let middle = 0.5 * scene.occlusion_texels;
    let is_coarse = TWO_SCALES && max(abs(point.x), abs(point.y)) * scene.occlusion_scales.x > middle - 1.0;
    let scale = select(scene.occlusion_scales.x, scene.occlusion_scales.y, is_coarse);
    let at = point.xy * scale + middle;
    let texel = floor(clamp(at + LIFT * facing.xy, vec2f(), vec2f(scene.occlusion_texels - 1.0)));
    let map = 2u * (axis + select(0u, scene.occlusion_axis_count, is_coarse)) + u32(is_far_end);
    let own = 0.5 + end * point.z * (0.5 / scene.occlusion_reach);
    let highest = height_at(vec2u(vec2i(texel)), map);
    let ahead = (highest - own - 1e-6) * (2.0 * scene.occlusion_reach * scale);
    let is_open = dot(texel + 0.5 - at, facing.xy) + ahead * abs(facing.z) < LEAST_RISE || highest == 0.0;
    let light = color * abs(facing.z);
    return Sightline(light, is_open, !is_open && ahead < NEAR, map, vec2u(vec2i(texel)), own);
}

// For the side that the normal is on, and for the other.
struct Unblocked {
    shares: mat2x3f,  // of the ambient light, for each channel
    is_in_corner: vec2<bool>,
}

fn unblocked_at(offset: vec3f, normal: vec3f) -> Unblocked {
    var total = mat2x3f(vec3f(1e-6), vec3f(1e-6));
    var open = total;
    var near = vec2f();
    for (var axis = 0u; axis < scene.occlusion_axis_count; axis++) {
        let words = axis_words(axis);
        let front = sightline_along(axis, words, offset, normal, 1.0);
        let back = sightline_along(axis, words, offset, normal, -1.0);
        total += mat2x3f(front.light, back.light);
        open += mat2x3f(front.light * f32(front.is_open), back.light * f32(back.is_open));
        near += vec2f(f32(front.ends_near), f32(back.ends_near));
    }
    return Unblocked(mat2x3f(open[0] / total[0], open[1] / total[1]), near > vec2f(0.04 * f32(scene.occlusion_axis_count)));
}
