// How much of a light reaches a point, from its shadow maps.
// include scene.wgsl

// All maps, as cells of a square grid.
@group(0) @binding(11) var shadow_maps: texture_depth_2d;
@group(0) @binding(12) var nearer_or_level: sampler_comparison;

// The point whose shadow is wanted, and the normal of its triangle on the side that is seen.
struct Receiver {
    position: vec3f,
    plane: vec3f,
}

struct MapPoint {
    map: u32,
    at: vec2f,  // in texels
    nearness: f32,
    inside: bool,
}

fn on_map(frame: ShadowFrame, position: vec3f, plane: vec3f) -> MapPoint {
    let parallel = frame.depth < 0.0;
    var ray = position - frame.origin;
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
    let texel = 2.0 * frame.spread / scene.shadow_texels * select(dot(ray, axes[2]), 1.0, parallel);
    let rise = 2.1 * (abs(dot(plane, axes[0])) + abs(dot(plane, axes[1]))) + 0.3;
    ray += plane * (texel * rise + scene.shadow_slack);

    let seen = ray * axes;
    let reach = frame.spread * select(seen.z, 1.0, parallel);
    let at = (0.5 + 0.5 * seen.xy / reach) * scene.shadow_texels;
    let nearness = select(frame.depth / seen.z, 1.0 + seen.z / frame.depth, parallel);
    let inside = reach > 0.0 && all(at > vec2f(2.0)) && all(at < vec2f(scene.shadow_texels - 2.0));
    return MapPoint(map, at, nearness, inside);
}

// The share of a light that reaches an anchored point.
fn light_let_through(light: Light, position: vec3f, plane: vec3f) -> f32 {
    var point = on_map(light.focus, position, plane);
    if !point.inside {
        point = on_map(light.whole, position, plane);
    }
    let cell = vec2f(vec2u(point.map % scene.shadow_columns, point.map / scene.shadow_columns));
    let step = 1.0 / vec2f(textureDimensions(shadow_maps));
    let corner = (cell * scene.shadow_texels + point.at - 1.0) * step;
    var sum = 0.0;
    for (var tap = 0u; tap < 9u; tap++) {
        let uv = corner + vec2f(vec2u(tap % 3u, tap / 3u)) * step;
        sum += textureSampleCompareLevel(shadow_maps, nearer_or_level, uv, point.nearness);
    }
    return select(1.0, sum / 9.0, point.inside);
}
