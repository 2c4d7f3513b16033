// Shows one output on screen, with a fragment shader for each encoding in the table of outputs. Where
// anything is drawn, the colours are those of wgpu_lambert/output/false_color.py.
// The target is a plain unorm texture, so colours here are already sRGB and reach the screen unchanged.

// The values that are shown as 0 and 1, and how many channels the output has.
struct VectorFormat {
    low: f32,
    high: f32,
    channels: u32,
}

// A floor, on which lengths are in cells and lines lie at whole numbers.
struct Grid {
    floor_from_pixel: mat3x3f,  // homogeneous, with z above 0 where the pixel's ray meets the floor
    background: vec4f,
    first_axis_color: vec3f,
    second_axis_color: vec3f,
    centre: vec2f,
    world_origin: vec2f,
    radius: f32,
    line_width: f32,  // in pixels
}

@group(0) @binding(0) var values: texture_2d<f32>;  // colours, distances, vectors, or a panel of text
@group(0) @binding(1) var ids: texture_2d<i32>;
@group(0) @binding(2) var mask: texture_2d<u32>;
// One buffer, as find_range writes it and as the fragment shaders read it. It holds each channel's ordered
// keys of -least and then of greatest. The first are negated so that atomicMax can find both, from zeros.
@group(0) @binding(3) var<storage, read_write> range_keys: array<atomic<u32>, 8>;
@group(0) @binding(4) var<storage, read> range: array<vec3u, 2>;
@group(0) @binding(5) var<uniform> vector_format: VectorFormat;
@group(0) @binding(6) var<uniform> grid: Grid;

const BACKDROP_TOP = vec3f(74.0, 80.0, 92.0) / 255.0;
const BACKDROP_BOTTOM = vec3f(32.0, 35.0, 42.0) / 255.0;
const DARKEST_LEVEL = 55.0 / 255.0;
const GRID_OPACITY = 0.26;
const ID_COLOR_STEPS = vec3u(3518319155u, 2882110345u, 1287202463u);
const DARKEST_ID_LEVEL = 56u;
const SIGN_BIT = vec3u(0x80000000u);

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

// How much of a pixel a line covers, whose middle is so many pixels away.
fn line_coverage(pixels_away: vec2f, width: f32) -> vec2f {
    return saturate(0.5 * width + 0.5 - pixels_away);
}

// The grid lies under all that is drawn, so it needs no depth: the picture's alpha hides it.
@fragment
fn show_color_over_grid(fragment: Fragment) -> @location(0) vec4f {
    let meeting = grid.floor_from_pixel * vec3f(fragment.position.xy, 1.0);
    let divisor = select(1.0, meeting.z, meeting.z > 0.0);
    let at = meeting.xy / divisor;
    let rightward = (grid.floor_from_pixel[0].xy - at * grid.floor_from_pixel[0].z) / divisor;
    let downward = (grid.floor_from_pixel[1].xy - at * grid.floor_from_pixel[1].z) / divisor;
    let cells_per_pixel = max(sqrt(rightward * rightward + downward * downward), vec2f(1e-20));
    let fade = f32(meeting.z > 0.0) * (1.0 - smoothstep(0.45, 1.0, distance(at, grid.centre) / grid.radius));
    // Lines that crowd to within a few pixels would shimmer, so they fade out first.
    let spacing = saturate((1.0 / (cells_per_pixel * grid.line_width) - 2.0) / 6.0);
    let lines = spacing * line_coverage(abs(at - round(at)) / cells_per_pixel, grid.line_width);
    let axes = fade * line_coverage(abs(at - grid.world_origin) / cells_per_pixel, 2.0 * grid.line_width);

    var behind = over_backdrop(fragment, grid.background.rgb, grid.background.a).rgb;
    let ink = vec3f(f32(behind.r + behind.g + behind.b < 1.5));
    behind = mix(behind, ink, GRID_OPACITY * fade * max(lines.x, lines.y));
    behind = mix(mix(behind, grid.first_axis_color, axes.y), grid.second_axis_color, axes.x);
    let color = value_at(fragment);
    return vec4f(mix(behind, color.rgb, color.a), 1.0);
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
    let nearest = -from_ordered_key(range[0]).x;
    let farthest = from_ordered_key(range[1]).x;
    // A least span keeps the rounding noise of a wall that faces the camera from showing at full contrast.
    let span = max(farthest - nearest, max(1e-4 * abs(farthest), 1e-30));
    let grey = mix(1.0, DARKEST_LEVEL, saturate((value_at(fragment).x - nearest) / span));
    return vec4f(vec3f(select(0.0, grey, is_drawn(fragment))), 1.0);
}

// Red, green and blue each run from dark to full across their channel's visible range.
@fragment
fn show_quantity(fragment: Fragment) -> @location(0) vec4f {
    let least = -from_ordered_key(range[0]);
    let greatest = from_ordered_key(range[1]);
    let largest = max(abs(least), abs(greatest));
    let span = max(greatest - least, vec3f(max(1e-4 * max(largest.x, max(largest.y, largest.z)), 1e-30)));
    let share = saturate(0.5 + (value_at(fragment).xyz - 0.5 * (least + greatest)) / span);
    let color = select(vec3f(0.0), mix(vec3f(DARKEST_LEVEL), vec3f(1.0), share), is_drawn(fragment));
    return over_backdrop(fragment, color, f32(is_drawn(fragment)));
}

@fragment
fn show_panel(fragment: Fragment) -> @location(0) vec4f {
    return value_at(fragment);
}

// An integer that sorts as the float does, since atomics take only integers. Negative values sort rightly
// too, as an orthographic view can have negative depths.
fn ordered_key(value: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(value);
    return select(bits | SIGN_BIT, ~bits, (bits & SIGN_BIT) != vec3u(0u));
}

fn from_ordered_key(key: vec3u) -> vec3f {
    return bitcast<vec3f>(select(~key, key & ~SIGN_BIT, (key & SIGN_BIT) != vec3u(0u)));
}

// Finds the least and the greatest value of each channel that is drawn.
// Each thread takes a column, so that neighbouring threads read neighbouring texels.
@compute @workgroup_size(64)
fn find_range(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(values);
    if thread.x >= size.x {
        return;
    }
    var negated_least = vec3u(0u);
    var greatest = vec3u(0u);
    for (var row = 0u; row < size.y; row++) {
        if textureLoad(mask, vec2u(thread.x, row), 0).x != 0u {
            let seen = textureLoad(values, vec2u(thread.x, row), 0).xyz;
            negated_least = max(negated_least, ordered_key(-seen));
            greatest = max(greatest, ordered_key(seen));
        }
    }
    for (var channel = 0u; channel < 3u; channel++) {
        atomicMax(&range_keys[channel], negated_least[channel]);
        atomicMax(&range_keys[4u + channel], greatest[channel]);
    }
}
