// The layout of the buffer that holds, for each pixel, a linked list of the blended surfaces over it.
//
// A link is the index of a layer's first word divided by LAYER_WORDS, and a link of 0 ends a list. The hardware
// rasteriser's buffer starts with three status words and the lists' heads; the compute rasteriser keeps those apart.
// include common/samples.wgsl

const MOST_NEEDED = 0u;  // the word that says how many words were needed, when they did not fit
const UNSORTED = 1u;  // the word that is set when a list was too long to sort
const LAYER_COUNT = 2u;
const HEADS = 4u;  // a link for each pixel; the layers follow

const LAYER_WORDS = 4u;
const NEXT = 0u;  // a link, shifted left past the four bits of coverage
const DEPTH_KEY = 1u;
const RED_GREEN = 2u;
const BLUE_ALPHA = 3u;

// Where there is glass, those two words instead hold the light that a layer adds, and the share of each channel that
// it takes from what lies behind.
const TINTED = TRANSMISSION && LIGHTING;

// The two words, given the share of each channel that passes through where alpha is 1.
fn color_words(color: vec4f, transmitted: vec3f) -> vec2u {
    if TINTED {
        return vec2u(packed_roots(color.rgb * color.a), packed_roots((1.0 - transmitted) * color.a));
    }
    return vec2u(pack2x16unorm(color.rg), pack2x16unorm(color.ba));
}

fn head_word(pixel: vec2u, width: u32) -> u32 {
    return HEADS + pixel.y * width + pixel.x;
}

// Which of the samples that a blended surface covers show it. `depth_key` is its value at the pixel's centre and
// its change over a pixel in x and y, and `opaque` has the keys of what else the samples see.
fn unhidden_samples(covered: u32, depth_key: vec3f, opaque: vec4f) -> u32 {
    // The allowance for rounding lets a decal lie on an opaque surface.
    let allowance = 1e-6 * depth_key.x + (abs(depth_key.y) + abs(depth_key.z)) / 128.0;
    return covered & coverage_of(depth_key.x + depth_key.y * SAMPLES_X + depth_key.z * SAMPLES_Y + allowance >= opaque);
}

// The DEPTH_KEY word of a layer: the surface's key amid the samples that show it.
fn sorting_key(coverage: u32, depth_key: vec3f) -> u32 {
    return bitcast<u32>(max(dot(depth_key, vec3f(1.0, centroid_of(coverage))), 0.0));
}
