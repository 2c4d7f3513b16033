// Small pure functions.

const GROUPS_PER_ROW = 32768u;  // a dispatch of more workgroups than this is folded into rows
const LUMINANCE = vec3f(0.2126, 0.7152, 0.0722);

fn largest(v: vec3f) -> f32 {
    return max(abs(v.x), max(abs(v.y), abs(v.z)));
}

// v / |v| at any magnitude, and zero for zero.
fn unit(v: vec3f) -> vec3f {
    let scaled = v * (1.0 / max(largest(v), 1e-37));
    return scaled * inverseSqrt(max(dot(scaled, scaled), 1e-30));
}

fn unit_or(v: vec3f, other: vec3f) -> vec3f {
    return select(other, unit(v), largest(v) > 0.0 && is_finite(v));
}

fn sign_of(is_positive: bool) -> f32 {
    return select(-1.0, 1.0, is_positive);
}

fn cross2(a: vec2f, b: vec2f) -> f32 {
    return a.x * b.y - a.y * b.x;
}

// This looks at the bits, since a compiler may assume that floats are finite.
fn is_finite(v: vec3f) -> bool {
    return all((bitcast<vec3u>(v) & vec3u(0x7f800000u)) != vec3u(0x7f800000u));
}

// For values from 0 to 1. The curve is within 1e-5 of 1.055 c^(1/2.4) - 0.055, and quicker than pow on a CPU.
fn srgb_from_linear(c: vec3f) -> vec3f {
    let t = sqrt(sqrt(c));
    let curve = -0.06162971 + t * (0.164974 + t * (1.244214 + t * (-0.55755565 + t * (0.27275224 - t * 0.06275899))));
    return select(curve, 12.92 * c, c <= vec3f(0.0031308));
}

fn linear_from_srgb(c: vec3f) -> vec3f {
    return select(pow((c + 0.055) / 1.055, vec3f(2.4)), c / 12.92, c <= vec3f(0.04045));
}

// The pixel that comes `step` later in a box. One loop over these, not one for rows and one for columns, keeps
// threads whose boxes differ in shape from waiting for each other at the end of every row.
fn later_pixel(pixel: vec2i, step: vec2i, low: vec2i, high: vec2i) -> vec2i {
    return pixel + step + select(vec2i(), vec2i(low.x - high.x - 1, 1), pixel.x + step.x > high.x);
}

const ROOT_STEPS = vec3f(2047.0, 2047.0, 1023.0);

// Three values from 0 to 1 in one word. Square roots keep the precision of small ones.
fn packed_roots(values: vec3f) -> u32 {
    let bits = vec3u(vec3i(round(sqrt(saturate(values)) * ROOT_STEPS))) << vec3u(0u, 11u, 22u);
    return bits.x | bits.y | bits.z;
}

fn unpacked_roots(word: u32) -> vec3f {
    let roots = vec3f(vec3i((vec3u(word) >> vec3u(0u, 11u, 22u)) & vec3u(2047u))) / ROOT_STEPS;
    return roots * roots;
}
