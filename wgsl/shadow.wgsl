// How much of a light reaches a point, from its shadow maps.
// include scene.wgsl

// All maps, as cells of a square grid.
@group(0) @binding(11) var shadow_maps: texture_depth_2d;
@group(0) @binding(12) var nearer_or_level: sampler_comparison;

const ROUNDING = 4e-6;  // of a distance, through all the float32 steps between a map and a pixel
const TERMINATOR = 0.2;  // the n . l at which a curved surface is wholly out of its own shadow

// The point whose shadow is wanted.
struct Receiver {
    position: vec3f,  // relative
    plane: vec3f,  // its triangle's normal, on the side that is seen
    normal: vec3f,  // for shading
    curved: f32,  // 0 where the shading normal does not change, and 1 where it plainly does
    radius: f32,  // of that curve
}

struct MapPoint {
    map: u32,
    at: vec2f,  // in texels
    nearness: f32,  // below 0 beyond all that the map holds
    inside: bool,
}

fn on_map(frame: ShadowFrame, view: View, position: vec3f, plane: vec3f) -> MapPoint {
    var ray = position - relative_to(view, frame.origin, frame.origin_low);
    var map = frame.first_map;
    var axes = mat3x3f(frame.right, frame.down, frame.forward);
    if frame.maps == 6u {
        let size = abs(ray);
        let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
        let along = select(vec3f(), vec3f(1.0), vec3u(axis) == vec3u(0u, 1u, 2u));
        let backward = dot(ray, along) < 0.0;
        axes = mat3x3f(along.zxy, along.yzx, select(along, -along, backward));
        map += 2u * axis + u32(backward);
    }

    // The filter reaches two texels each way. Lifting the point by as much as its own plane can rise
    // over that distance keeps the plane from shadowing it, at any scale and slope.
    let texel = 2.0 * frame.spread / scene.shadow_texels * dot(frame.depth_terms.zw, vec2f(1.0, dot(ray, axes[2])));
    let rise = 2.1 * (abs(dot(plane, axes[0])) + abs(dot(plane, axes[1]))) + 0.3;
    ray += plane * (texel * rise + frame.slack + ROUNDING * (largest(ray) + largest(position) / 8.0));

    let seen = ray * axes;
    let w = dot(frame.depth_terms.zw, vec2f(1.0, seen.z));
    let at = (0.5 + 0.5 * seen.xy / (frame.spread * w)) * scene.shadow_texels;
    let inside = w > 0.0 && all(at > vec2f(2.0)) && all(at < vec2f(scene.shadow_texels - 2.0));
    return MapPoint(map, at, dot(frame.depth_terms.xy, vec2f(1.0, seen.z)) / w, inside);
}

// The share of a light that reaches a point, from the finest of its frames that holds the point.
fn light_let_through(finest: ShadowFrame, view: View, receiver: Receiver, to_light: vec3f) -> f32 {
    // A triangle may face away from the light where the smooth surface that it stands for does not. Its
    // own shadow would then show as stairs, so the point is lifted to where it sees over the triangle.
    let facing = dot(receiver.plane, to_light);
    let position = receiver.position + receiver.plane * (0.5 * receiver.radius * max(-facing, 0.0));
    var frame = finest;
    var point: MapPoint;
    loop {
        point = on_map(frame, view, position, receiver.plane);
        if frame.coarser == 0u || (point.inside && point.nearness >= 0.0) {
            break;
        }
        frame = lights[frame.coarser].shadow;
    }
    let cell = vec2f(vec2u(point.map % scene.shadow_columns, point.map / scene.shadow_columns));
    let step = 1.0 / vec2f(textureDimensions(shadow_maps));
    let corner = (cell * scene.shadow_texels + point.at - 1.0) * step;
    var sum = 0.0;
    for (var tap = 0u; tap < 9u; tap++) {
        let uv = corner + vec2f(vec2u(tap % 3u, tap / 3u)) * step;
        sum += textureSampleCompareLevel(shadow_maps, nearer_or_level, uv, max(point.nearness, 0.0));
    }
    // Only a ground lies beyond the maps, and it shadows nothing there but its own far side.
    let is_beyond = !point.inside || point.nearness < 0.0;
    return select(select(1.0, sum / 9.0, point.inside), 0.0, is_beyond && facing < 0.0);
}

// Half-Lambert and highlights are still bright where a surface turns away from the light, so its own shadow
// would cut them off along its triangles. This share of them fades to nothing on the way there.
fn before_terminator(receiver: Receiver, to_light: vec3f) -> f32 {
    return mix(1.0, smoothstep(0.0, TERMINATOR, dot(receiver.normal, to_light)), receiver.curved);
}
