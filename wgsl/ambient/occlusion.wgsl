// How much of the ambient light reaches a point, from orthographic maps of the scene all round.
//
// The sky is gathered into lights at both ends of a few dozen axes. An axis has two maps: the heights along it of
// the highest surface, and of the lowest. A point needs only the end that it faces. Heights run from 0 to 1 across
// `scene.occlusion_reach` on each side of the scene's centre. With TWO_SCALES, a coarser set of maps follows.
// include ambient/sky.wgsl
// include surface/texture.wgsl

const OCCLUSION_AXES = 64u;
const OCCLUSION_TEXELS = 256u;  // along the side of a map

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

// A point's way to the end of one axis.
struct Sightline {
    light: vec3f,  // of that end, times the cosine
    map: u32,
    at: vec2f,  // in texels
    height: f32,  // the point's own, as the map has heights
    plane: vec3f,  // how far above the point's plane a step takes one: a texel in x, in y, and a height of 1
}

// A vector in the axes of a map: the mirror image in which z is the axis's direction.
fn in_map_axes(v: vec3f, mirror: vec3f) -> vec3f {
    let along = mirror.z * (dot(mirror.xy, v.xy) + v.z);
    return vec3f(v.xy - mirror.xy * along, along - v.z);
}

// `offset` is the point's from the centre.
fn sightline_along(axis: u32, offset: vec3f, normal: vec3f, face_normal: vec3f) -> Sightline {
    var words = vec4u();
    words = textureLoad(occlusion_axes, vec2u(axis, 0u), 0);
    let projected = vec2f(bitcast<vec2i>(vec2u(words.x << 16u, words.x)) >> vec2u(16u)) / 32767.0;
    let mirror = vec3f(projected, 2.0 / (1.0 + dot(projected, projected)));
    let point = in_map_axes(offset, mirror);
    let face = in_map_axes(face_normal, mirror);
    let is_far_end = face.z < 0.0;
    let side = sign_of(!is_far_end);
    let color = vec3f(vec3i(select(words.yzw & vec3u(0xffffu), words.yzw >> vec3u(16u), is_far_end)));

    let is_coarse = TWO_SCALES && max(abs(point.x), abs(point.y)) * scene.occlusion_scales.x > f32(OCCLUSION_TEXELS / 2u - 1u);
    let scale = select(scene.occlusion_scales.x, scene.occlusion_scales.y, is_coarse);
    return Sightline(
        color * max(side * in_map_axes(normal, mirror).z, 0.0),
        2u * axis + u32(is_far_end) + select(0u, 2u * OCCLUSION_AXES, is_coarse),
        point.xy * scale + f32(OCCLUSION_TEXELS / 2u),
        0.5 + side * point.z * (0.5 / scene.occlusion_reach),
        vec3f(face.xy, side * face.z * 2.0 * scene.occlusion_reach * scale),
    );
}

// The heights at the four texels round a place, in the order of a gather. They are 0 where there is nothing.
fn heights_around(at: vec2f, map: u32) -> vec4f {
    var keys = vec4u();
    keys = textureGather(0, occlusion_maps, atlas_sampler, saturate(round(at) / f32(OCCLUSION_TEXELS)), map);
    return bitcast<vec4f>(keys >> vec4u(u32(PACKED_HEIGHTS)));
}

// The share of the four texels that rise above the point's own plane. That plane never blocks it, at any slope.
fn blocked_share(line: Sightline) -> f32 {
    let heights = heights_around(line.at, line.map);
    let share = line.at - round(line.at) + 0.5;
    let across = vec4f(0.0, 1.0, 1.0, 0.0) - share.x;
    let down = vec4f(1.0, 1.0, 0.0, 0.0) - share.y;
    let above = across * line.plane.x + down * line.plane.y + (heights - line.height) * line.plane.z;
    let weights = (1.0 - abs(across)) * (1.0 - abs(down));
    let rounding = 0.1 + 4e-6 * scene.occlusion_reach * scene.occlusion_scales.x;
    return dot(weights, select(vec4f(), vec4f(1.0), (above > vec4f(rounding)) & (heights > vec4f())));
}

fn offset_from_centre(position: vec3f, view: View) -> vec3f {
    return position - relative_to(view, scene.occlusion_centre, scene.occlusion_centre_low);
}

// For each channel, the share of its ambient light that reaches a relative position.
fn unblocked_ambient(position: vec3f, normal: vec3f, face_normal: vec3f, view: View) -> vec3f {
    let offset = offset_from_centre(position, view);
    var total = vec3f(1e-6);
    var blocked = vec3f();
    for (var axis = 0u; axis < OCCLUSION_AXES; axis++) {
        let line = sightline_along(axis, offset, normal, face_normal);
        total += line.light;
        blocked += line.light * blocked_share(line);
    }
    return 1.0 - blocked / total;
}
