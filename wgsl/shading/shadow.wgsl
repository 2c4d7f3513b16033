// How much of a light reaches a point, from its shadow maps.
// include common/scene.wgsl
// include common/math.wgsl

// A light that has several frusta keeps the coarser ones in further rows, after those of the lights.
@group(0) @binding(9) var<storage> lights: array<Light>;
// All maps, as cells of a square grid.
@group(0) @binding(11) var shadow_maps: texture_depth_2d;
@group(0) @binding(12) var shadow_sampler: sampler_comparison;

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
fn shadow_visibility(finest: ShadowFrustum, view: View, receiver: ShadowReceiver, to_light: vec3f) -> f32 {
    // A triangle may face away from the light where the smooth surface that it stands for does not. Its
    // own shadow would then show as stairs, so the point is lifted to where it sees over the triangle.
    let cosine = dot(receiver.face_normal, to_light);
    let position = receiver.position + receiver.face_normal * (0.5 * receiver.radius * max(-cosine, 0.0));
    var frustum = finest;
    var point: MapPoint;
    loop {
        point = project_on_map(frustum, view, position, receiver.face_normal);
        if frustum.coarser == 0u || (point.inside && point.depth_key >= 0.0) {
            break;
        }
        frustum = lights[frustum.coarser].shadow;
    }
    let cell = vec2f(vec2u(point.map % scene.shadow_columns, point.map / scene.shadow_columns));
    let step = 1.0 / vec2f(textureDimensions(shadow_maps));
    let corner = (cell * scene.shadow_texels + point.at - 1.0) * step;
    var sum = 0.0;
    for (var tap = 0u; tap < 9u; tap++) {
        let uv = corner + vec2f(vec2u(tap % 3u, tap / 3u)) * step;
        sum += textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, max(point.depth_key, 0.0));
    }
    // The maps hold everything but a ground. Beyond them, only the side that faces away from the light is dark.
    let is_beyond = !point.inside || point.depth_key < 0.0;
    return select(select(1.0, sum / 9.0, point.inside), 0.0, is_beyond && cosine < 0.0);
}

// Half-Lambert and highlights are still bright where a surface turns away from the light, so its own shadow
// would cut them off along its triangles. Instead, whatever they add to Lambert is faded by this factor.
fn terminator_fade(receiver: ShadowReceiver, to_light: vec3f) -> f32 {
    return mix(1.0, smoothstep(0.0, TERMINATOR, dot(receiver.normal, to_light)), receiver.curved);
}
