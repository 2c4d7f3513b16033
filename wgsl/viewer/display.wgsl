// Shows one output on screen, with a fragment shader for each encoding in the table of outputs. Where
// anything is drawn, the colours are those of wgpu_lambert/output/false_color.py.
// The target is a plain unorm texture, so colours here are already sRGB and reach the screen unchanged.

// The values that are shown as 0 and 1, and how many channels the output has.
struct VectorFormat {
    low: f32,
    high: f32,
    channels: u32,
}

@group(0) @binding(0) var values: texture_2d<f32>;  // colours, distances, vectors, or a panel of text
@group(0) @binding(1) var ids: texture_2d<i32>;
@group(0) @binding(2) var mask: texture_2d<u32>;
// One buffer, as find_distance_range writes it and as show_distance reads it. It holds the ordered keys of
// -nearest and of farthest. The first is negated so that atomicMax can find both, starting from zeros.
@group(0) @binding(3) var<storage, read_write> distance_keys: array<atomic<u32>, 2>;
@group(0) @binding(4) var<storage, read> distance_range: vec2u;
@group(0) @binding(5) var<uniform> vector_format: VectorFormat;

const BACKDROP_TOP = vec3f(74.0, 80.0, 92.0) / 255.0;
const BACKDROP_BOTTOM = vec3f(32.0, 35.0, 42.0) / 255.0;
const FARTHEST_GREY = 55.0 / 255.0;
const ID_COLOR_STEPS = vec3u(3518319155u, 2882110345u, 1287202463u);
const DARKEST_ID_LEVEL = 56u;
const SIGN_BIT = 0x80000000u;

struct Fragment {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

// One triangle that covers the viewport.
@vertex
fn fill_viewport(@builtin(vertex_index) corner: u32) -> Fragment {
    let uv = 2.0 * vec2f(f32(corner & 1u), f32(corner >> 1u));
    return Fragment(vec4f(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
}

fn texel(fragment: Fragment, size: vec2u) -> vec2u {
    return min(vec2u(fragment.uv * vec2f(size)), size - 1u);
}

fn value_at(fragment: Fragment) -> vec4f {
    return textureLoad(values, texel(fragment, textureDimensions(values)), 0);
}

fn is_drawn(fragment: Fragment) -> bool {
    return textureLoad(mask, texel(fragment, textureDimensions(mask)), 0).x != 0u;
}

fn over_backdrop(fragment: Fragment, color: vec3f, alpha: f32) -> vec4f {
    // The gradient is so gradual that it would show bands. An ordered dither of under 1/255 hides them.
    let cell = vec2u(fragment.position.xy) & vec2u(1u);
    let dither = (f32(2u * (cell.x ^ cell.y) + cell.y) - 1.5) / (4.0 * 255.0);
    let backdrop = mix(BACKDROP_TOP, BACKDROP_BOTTOM, fragment.uv.y) + dither;
    return vec4f(mix(backdrop, color, alpha), 1.0);
}

@fragment
fn show_color(fragment: Fragment) -> @location(0) vec4f {
    let color = value_at(fragment);
    return over_backdrop(fragment, color.rgb, color.a);
}

// Channels run across their span as red, green and blue. A zero vector is black.
@fragment
fn show_vector(fragment: Fragment) -> @location(0) vec4f {
    let vector = value_at(fragment).xyz;
    let share = (vector - vector_format.low) / (vector_format.high - vector_format.low);
    // Values wrap round as in a repeating texture, but not those that round to an end of the span.
    let in_span = abs(share - 0.5) <= vec3f(0.5 + 0.5 / 255.0);
    let wrapped = select(fract(share), saturate(share), in_span);
    let color = select(vec3f(0.0), wrapped, vec3u(0u, 1u, 2u) < vec3u(vector_format.channels));
    return over_backdrop(fragment, color * f32(dot(vector, vector) > 0.0), f32(is_drawn(fragment)));
}

@fragment
fn show_id(fragment: Fragment) -> @location(0) vec4f {
    let id = textureLoad(ids, texel(fragment, textureDimensions(ids)), 0).x;
    // The steps are fractions in units of 2^-32, so the product wraps to its fractional part.
    let fractions = u32(id + 1) * ID_COLOR_STEPS;
    let levels = DARKEST_ID_LEVEL + (((fractions >> vec3u(8u)) * (256u - DARKEST_ID_LEVEL)) >> vec3u(24u));
    return over_backdrop(fragment, vec3f(levels) / 255.0, f32(id >= 0));
}

// White at the nearest visible surface and dark grey at the farthest, on black.
@fragment
fn show_distance(fragment: Fragment) -> @location(0) vec4f {
    let nearest = -from_ordered_key(distance_range.x);
    let farthest = from_ordered_key(distance_range.y);
    // A least span keeps the rounding noise of a wall that faces the camera from showing at full contrast.
    let span = max(farthest - nearest, max(1e-4 * abs(farthest), 1e-30));
    let grey = mix(1.0, FARTHEST_GREY, saturate((value_at(fragment).x - nearest) / span));
    return vec4f(vec3f(select(0.0, grey, is_drawn(fragment))), 1.0);
}

@fragment
fn show_panel(fragment: Fragment) -> @location(0) vec4f {
    return value_at(fragment);
}

// An integer that sorts as the float does, since atomics take only integers. Negative values sort rightly
// too, as an orthographic view can have negative depths.
fn ordered_key(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits | SIGN_BIT, ~bits, (bits & SIGN_BIT) != 0u);
}

fn from_ordered_key(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key & ~SIGN_BIT, (key & SIGN_BIT) != 0u));
}

// Finds the nearest and farthest distance that is drawn.
// Each thread takes a column, so that neighbouring threads read neighbouring texels.
@compute @workgroup_size(64)
fn find_distance_range(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(values);
    if thread.x >= size.x {
        return;
    }
    var keys = vec2u(0u);
    for (var row = 0u; row < size.y; row++) {
        if textureLoad(mask, vec2u(thread.x, row), 0).x != 0u {
            let seen = textureLoad(values, vec2u(thread.x, row), 0).x;
            keys = max(keys, vec2u(ordered_key(-seen), ordered_key(seen)));
        }
    }
    atomicMax(&distance_keys[0], keys.x);
    atomicMax(&distance_keys[1], keys.y);
}
