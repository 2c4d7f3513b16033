// The samples of a pixel, and the colour that they add up to. A "coverage" has a bit for each of the four.
// include common/options.wgsl
// include common/math.wgsl

const ALL_SAMPLES = 15u;
const SAMPLE_BITS = vec4u(1u, 2u, 4u, 8u);

// The standard 4x pattern of Vulkan, Metal and Direct3D, from the pixel's centre. Without anti-aliasing all
// four lie at the centre.
const SAMPLES_X = vec4f(-0.125, 0.375, -0.375, 0.125) * f32(ANTIALIAS);
const SAMPLES_Y = vec4f(-0.375, -0.125, 0.125, 0.375) * f32(ANTIALIAS);

fn samples_in(coverage: u32) -> vec4<bool> {
    return (vec4u(coverage) & SAMPLE_BITS) != vec4u();
}

fn coverage_of(samples: vec4<bool>) -> u32 {
    let bits = select(vec4u(), SAMPLE_BITS, samples);
    return bits.x | bits.y | bits.z | bits.w;
}

// The mean place of the covered samples, which lies inside the triangle that covers them.
fn centroid_of(coverage: u32) -> vec2f {
    let weights = select(vec4f(), vec4f(1.0), samples_in(coverage));
    return vec2f(dot(weights, SAMPLES_X), dot(weights, SAMPLES_Y)) / max(dot(weights, weights), 1.0);
}

// From the scene's colour space to the values that a picture stores, and back.
fn encoded(color: vec3f) -> vec3f {
    if LINEAR {
        return srgb_from_linear(saturate(color));
    }
    return saturate(color);
}

fn decoded(color: vec3f) -> vec3f {
    if LINEAR {
        return linear_from_srgb(color);
    }
    return color;
}

// A shaded colour as an opaque surface leaves it in a sample.
fn opaque_pixel(color: vec4f) -> vec4f {
    return vec4f(encoded(color.rgb), 1.0);
}

// Colours are weighted by alpha, so a transparent background leaves no fringe.
fn mean_color(samples: mat4x4f) -> vec4f {
    let alphas = vec4f(samples[0].a, samples[1].a, samples[2].a, samples[3].a);
    let total = dot(alphas, vec4f(1.0));
    return vec4f(select(samples[0].rgb, (samples * alphas).rgb / total, total > 0.0), total / 4.0);
}

// `light` is what the layers give, and `clear` the share of the sample that shows through them.
fn beneath_layers(sample: vec4f, light: vec3f, clear: f32) -> vec4f {
    let alpha = 1.0 - clear * (1.0 - sample.a);
    let color = encoded((light + clear * sample.a * decoded(sample.rgb)) / max(alpha, 1e-30));
    return select(vec4f(color, alpha), sample, clear == 1.0);
}
