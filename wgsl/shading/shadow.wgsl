// How much of a light reaches a point, from its shadow maps.
// include common/scene.wgsl
// include common/math.wgsl

// A light that has several frusta keeps the coarser ones in further rows, after those of the lights.
@group(0) @binding(9) var<storage> lights: array<Light>;  // mirrored on a CPU
// All maps, as cells of a square grid.
@group(0) @binding(11) var shadow_maps: texture_depth_2d;
@group(0) @binding(12) var shadow_sampler: sampler_comparison;
// On a GPU the compute rasteriser draws maps of its own, one after another in a buffer: many in one dispatch,
// and so for each view of a batch if things move. A texel is the upper word of a key.
@group(1) @binding(5) var<storage> shadow_keys: array<u32>;  // if SHADOWS_IN_BUFFER
const SHADOW_KEY_SCALE = 1099511627776.0;  // 2^40, their `depth_key_scale`

const ROUNDING = 4e-6;  // the relative error of a distance, after all the float32 steps from a map to a pixel
const TERMINATOR = 0.2;  // the n . l at which a curved surface is wholly out of its own shadow

// The point whose shadow is wanted.
struct ShadowReceiver {
    position: vec3f,  // relative
    face_normal: vec3f,
    normal: vec3f,  // for shading
    curved: f32,  // 0 where the shading normal does not change, and 1 where it plainly does
    radius: f32,  // of that curve
}

struct MapPoint {
    map: u32,
    at: vec2f,  // in texels
    depth_key: f32,  // below 0 beyond all that the map holds
    inside: bool,
}

fn project_on_map(frustum: ShadowFrustum, view: View, position: vec3f, face_normal: vec3f) -> MapPoint {
    var ray = position - relative_to(view, frustum.origin, frustum.origin_low);
    var map = frustum.first_map;
    var axes = mat3x3f(frustum.right, frustum.down, frustum.forward);
    if frustum.maps == 6u {
        let size = abs(ray);
        let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
        let along = select(vec3f(), vec3f(1.0), vec3u(axis) == vec3u(0u, 1u, 2u));
        let backward = dot(ray, along) < 0.0;
        axes = mat3x3f(along.zxy, along.yzx, select(along, -along, backward));
        map += 2u * axis + u32(backward);
    }

    // The filter reaches two texels each way. Lifting the point by as much as its own plane can rise
    // over that distance keeps the plane from shadowing it, at any scale and slope.
    let texel = 2.0 * frustum.half_width / scene.shadow_texels * dot(frustum.w_from_z, vec2f(1.0, dot(ray, axes[2])));
    let rise = 2.1 * (abs(dot(face_normal, axes[0])) + abs(dot(face_normal, axes[1]))) + 0.3;
    ray += face_normal * (texel * rise + frustum.slack + ROUNDING * (largest(ray) + largest(position) / 8.0));

    let seen = ray * axes;
    let w = dot(frustum.w_from_z, vec2f(1.0, seen.z));
    let at = (0.5 + 0.5 * seen.xy / (frustum.half_width * w)) * scene.shadow_texels;
    let inside = w > 0.0 && all(at > vec2f(2.0)) && all(at < vec2f(scene.shadow_texels - 2.0));
    return MapPoint(map, at, dot(frustum.key_from_z, vec2f(1.0, seen.z)) / w, inside);
}

// The share of a light that reaches a point, from the finest of its frusta that holds the point.
fn shadow_visibility(light_row: u32, view: View, receiver: ShadowReceiver, to_light: vec3f) -> f32 {
    // A triangle may face away from the light where the smooth surface that it stands for does not. Its
    // own shadow would then show as stairs, so the point is lifted to where it sees over the triangle.
    let cosine = dot(receiver.face_normal, to_light);
    let position = receiver.position + receiver.face_normal * (0.5 * receiver.radius * max(-cosine, 0.0));
    var row = light_row;
    var point: MapPoint;
    loop {
        let frustum = lights[row].shadow;
        point = project_on_map(frustum, view, position, receiver.face_normal);
        row = frustum.coarser;
        continuing {
            break if row == 0u || (point.inside && point.depth_key >= 0.0);
        }
    }
    var lit: f32;
    if SHADOWS_IN_BUFFER {
        lit = lit_share_in_buffer(point, view);
    } else {
        lit = lit_share_in_texture(point);
    }
    // The maps hold everything but a ground. Beyond them, only the side that faces away from the light is dark.
    let is_beyond = !point.inside || point.depth_key < 0.0;
    return select(select(1.0, lit, point.inside), 0.0, is_beyond && cosine < 0.0);
}

// The share of a box three texels wide that is lit. It weighs four by four texels, which four bilinear
// comparisons give if each leans toward the inner ones.
fn lit_share_in_texture(point: MapPoint) -> f32 {
    let cell = vec2f(vec2u(point.map % scene.shadow_columns, point.map / scene.shadow_columns));
    let corner = point.at - 1.5;
    let share = fract(corner);
    let weights = vec4f(2.0 - share, 1.0 + share);  // of the first pair of texels in x and y, then the second
    let places = (cell * scene.shadow_texels + floor(corner)).xyxy + vec4f(0.5, 0.5, 2.5, 2.5)
        + vec4f(1.0, 1.0, share) / weights;
    let uvs = places / vec2f(textureDimensions(shadow_maps)).xyxy;
    let key = max(point.depth_key, 0.0);
    let lit = vec4f(
        textureSampleCompareLevel(shadow_maps, shadow_sampler, uvs.xy, key),
        textureSampleCompareLevel(shadow_maps, shadow_sampler, uvs.zy, key),
        textureSampleCompareLevel(shadow_maps, shadow_sampler, uvs.xw, key),
        textureSampleCompareLevel(shadow_maps, shadow_sampler, uvs.zw, key),
    );
    return dot(lit, weights.xzxz * weights.yyww) / 9.0;
}

// The same, from the texels themselves.
fn lit_share_in_buffer(point: MapPoint, view: View) -> f32 {
    let side = u32(scene.shadow_texels);
    let corner = clamp(point.at, vec2f(2.0), vec2f(scene.shadow_texels - 2.0)) - 1.5;
    let map = point.map + view.index * scene.shadow_maps_per_view;
    let first = (map * side + u32(corner.y)) * side + u32(corner.x);
    let key = (bitcast<u32>(max(point.depth_key, 0.0) * SHADOW_KEY_SCALE) << 1u) | 1u;
    let lit = mat4x4f(
        lit_row(first, key), lit_row(first + side, key), lit_row(first + 2u * side, key), lit_row(first + 3u * side, key),
    );
    let share = fract(corner);
    return dot(lit * vec4f(1.0 - share.y, 1.0, 1.0, share.y), vec4f(1.0 - share.x, 1.0, 1.0, share.x)) / 9.0;
}

fn lit_row(first: u32, key: u32) -> vec4f {
    var row = vec4u();
    row = vec4u(shadow_keys[first], shadow_keys[first + 1u], shadow_keys[first + 2u], shadow_keys[first + 3u]);
    return select(vec4f(), vec4f(1.0), vec4u(key) >= row);
}

// Half-Lambert and highlights are still bright where a surface turns away from the light, so its own shadow
// would cut them off along its triangles. Instead, whatever they add to Lambert is faded by this factor.
fn terminator_fade(receiver: ShadowReceiver, to_light: vec3f) -> f32 {
    return mix(1.0, smoothstep(0.0, TERMINATOR, dot(receiver.normal, to_light)), receiver.curved);
}
