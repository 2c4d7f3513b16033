// Puts the renderer's outputs on screen. The target is a plain unorm texture, so every colour
// here is encoded sRGB and reaches the screen as the renderer wrote it.

@group(0) @binding(0) var values: texture_2d<f32>;  // colour, depth, normals, or a panel of text
@group(0) @binding(1) var ids: texture_2d<i32>;
@group(0) @binding(2) var mask: texture_2d<u32>;
// The ordered keys of -nearest and farthest depth: both grow from a cleared buffer by atomicMax.
@group(0) @binding(3) var<storage, read_write> depth_keys: array<atomic<u32>, 2>;
@group(0) @binding(4) var<storage, read> depth_range: vec2u;

const BACKDROP_TOP = vec3f(74.0, 80.0, 92.0) / 255.0;
const BACKDROP_BOTTOM = vec3f(32.0, 35.0, 42.0) / 255.0;
const FARTHEST_GREY = 55.0 / 255.0;
const SIGN = 0x80000000u;

struct Fragment {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

// One triangle that covers the viewport.
@vertex
fn cover(@builtin(vertex_index) corner: u32) -> Fragment {
    let uv = 2.0 * vec2f(f32(corner & 1u), f32(corner >> 1u));
    return Fragment(vec4f(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
}

fn texel(fragment: Fragment, size: vec2u) -> vec2u {
    return min(vec2u(fragment.uv * vec2f(size)), size - 1u);
}

fn value_at(fragment: Fragment) -> vec4f {
    return textureLoad(values, texel(fragment, textureDimensions(values)), 0);
}

fn over_backdrop(fragment: Fragment, color: vec3f, alpha: f32) -> vec4f {
    // An ordered dither of under one step hides the bands of so slow a gradient.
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

@fragment
fn show_normal(fragment: Fragment) -> @location(0) vec4f {
    let normal = value_at(fragment).xyz;
    let drawn = textureLoad(mask, texel(fragment, textureDimensions(mask)), 0).x != 0u;
    return over_backdrop(fragment, 0.5 * normal + 0.5, f32(drawn));
}

@fragment
fn show_id(fragment: Fragment) -> @location(0) vec4f {
    let id = textureLoad(ids, texel(fragment, textureDimensions(ids)), 0).x;
    // Steps of the golden ratio round the hue circle keep nearby ids far apart in colour.
    let hue = f32((u32(id) * 0x9e3779b9u) >> 8u) / 16777216.0;
    let pure = saturate(abs(fract(hue + vec3f(3.0, 2.0, 1.0) / 3.0) * 6.0 - 3.0) - 1.0);
    let brightness = 1.0 - 0.15 * f32(u32(id) % 3u);
    return over_backdrop(fragment, brightness * mix(vec3f(1.0), pure, 0.65), f32(id >= 0));
}

// White at the nearest visible surface and dark grey at the farthest, on black.
@fragment
fn show_depth(fragment: Fragment) -> @location(0) vec4f {
    let nearest = -from_ordered_key(depth_range.x);
    let farthest = from_ordered_key(depth_range.y);
    // The floor keeps the rounding noise of a flat wall from being stretched to full contrast.
    let span = max(farthest - nearest, max(1e-4 * abs(farthest), 1e-30));
    let grey = mix(1.0, FARTHEST_GREY, saturate((value_at(fragment).x - nearest) / span));
    let drawn = textureLoad(mask, texel(fragment, textureDimensions(mask)), 0).x != 0u;
    return vec4f(vec3f(select(0.0, grey, drawn)), 1.0);
}

@fragment
fn show_panel(fragment: Fragment) -> @location(0) vec4f {
    return value_at(fragment);
}

// An integer that sorts as the float does; an orthographic view can have negative depths.
fn ordered_key(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(bits | SIGN, ~bits, (bits & SIGN) != 0u);
}

fn from_ordered_key(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key & ~SIGN, (key & SIGN) != 0u));
}

// One thread a column, so that neighbouring threads read neighbouring texels.
@compute @workgroup_size(64)
fn find_depth_range(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(values);
    if thread.x >= size.x {
        return;
    }
    var keys = vec2u(0u);
    for (var row = 0u; row < size.y; row++) {
        if textureLoad(mask, vec2u(thread.x, row), 0).x != 0u {
            let depth = textureLoad(values, vec2u(thread.x, row), 0).x;
            keys = max(keys, vec2u(ordered_key(-depth), ordered_key(depth)));
        }
    }
    atomicMax(&depth_keys[0], keys.x);
    atomicMax(&depth_keys[1], keys.y);
}
