// Ambient light by direction, from a table that Python's ambient/sky_table.py fills.
//
// The table has a panorama for each of a few roughnesses, one below the other, blurred by GGX's lobe. At roughness 1
// that is the cosine-weighted mean. Each has a texel on both poles, and on both sides of its seam. Beside the last
// is the share of even light that each lobe reflects.
// include common/scene.wgsl
// include common/math.wgsl

const MIRROR_STEPS = 256u;  // from pole to pole, at roughness 0
const GLOSSY_STEPS = 64u;  // in the next panorama
const ROUGH_STEPS = 32u;  // in the others
const LAST_SKY_LEVEL = 6u;
const RESPONSE_STEPS = 32u;
const SKY_TABLE_SIZE = vec2f(vec2u(
    2u * MIRROR_STEPS + 1u, MIRROR_STEPS + GLOSSY_STEPS + (LAST_SKY_LEVEL - 1u) * ROUGH_STEPS + LAST_SKY_LEVEL + 1u,
));

@group(0) @binding(28) var filtered_sampler: sampler;  // if HAS_SKY_TABLE or HAS_OCCLUSION_MAPS
@group(0) @binding(29) var filtered_sky: texture_2d<f32>;  // if HAS_SKY_TABLE

fn sky_table_at(texel: vec2f) -> vec3f {
    var value = vec3f();
    value = textureSampleLevel(filtered_sky, filtered_sampler, (texel + 0.5) / SKY_TABLE_SIZE, 0.0).rgb;
    return value;
}

// The angle from the x axis to a point, over pi. WGSL's own is slow on a CPU, and undefined at zero.
fn half_turns_to(point: vec2f) -> f32 {
    let size = abs(point);
    let t = min(size.x, size.y) / max(max(size.x, size.y), 1e-20);
    let q = t * t;
    let octant = t * (0.318060 + q * (-0.102233 + q * (0.046556 - q * 0.012410)));
    let quadrant = select(octant, 0.5 - octant, size.y > size.x);
    return select(quadrant, 1.0 - quadrant, point.x < 0.0) * sign_of(point.y >= 0.0);
}

// Where a direction lies in a panorama, from (0, 0) to (2, 1).
fn on_panorama(direction: vec3f) -> vec2f {
    let d = direction * mat3x3f(scene.sky_x, scene.sky_y, scene.sky_z);
    return vec2f(1.0 + half_turns_to(vec2f(-d.z, d.x)), half_turns_to(vec2f(d.y, length(d.xz))));
}

fn first_row_of(level: f32) -> f32 {
    let rough_rows = f32(GLOSSY_STEPS + 1u) + (level - 2.0) * f32(ROUGH_STEPS + 1u);
    return select(0.0, f32(MIRROR_STEPS + 1u) + select(0.0, rough_rows, level > 1.0), level > 0.0);
}

fn sky_level_at(place: vec2f, level: f32) -> vec3f {
    let steps = select(f32(MIRROR_STEPS), select(f32(GLOSSY_STEPS), f32(ROUGH_STEPS), level > 1.0), level > 0.0);
    return sky_table_at(place * steps + vec2f(0.0, first_row_of(level)));
}

// A Gamma project encodes its ambient probe's light, and then uses it as any colour.
fn sky_in_color_space(stored: vec3f) -> vec3f {
    let light = stored * scene.sky_brightness;
    if LINEAR {
        return light;
    }
    return select(1.055 * pow(light, vec3f(1.0 / 2.4)) - 0.055, 12.92 * light, light <= vec3f(0.0031308));
}

// The cosine-weighted mean about a normal.
fn sky_about(normal: vec3f) -> vec3f {
    return sky_in_color_space(sky_level_at(on_panorama(normal), f32(LAST_SKY_LEVEL)));
}

fn sky_reflected(direction: vec3f, roughness: f32) -> vec3f {
    let place = on_panorama(direction);
    let level = roughness * f32(LAST_SKY_LEVEL);
    let finer = min(floor(level), f32(LAST_SKY_LEVEL - 1u));
    return sky_in_color_space(mix(sky_level_at(place, finer), sky_level_at(place, finer + 1.0), level - finer));
}

// Under even light, GGX's lobe reflects x of its head-on reflectance and y of its grazing one. Sheen's reflects z.
fn lobe_response(n_dot_v: f32, roughness: f32) -> vec3f {
    let corner = vec2f(f32(2u * ROUGH_STEPS + 1u), first_row_of(f32(LAST_SKY_LEVEL)));
    return sky_table_at(corner + vec2f(sqrt(n_dot_v), roughness) * f32(RESPONSE_STEPS));
}
