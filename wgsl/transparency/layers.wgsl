// The layout of the buffer that holds, for each pixel, a linked list of the blended surfaces over it.
//
// The buffer starts with three status words. A link is the index of a layer's first word divided by
// LAYER_WORDS, and a link of 0 ends a list.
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

fn head_word(pixel: vec2u, width: u32) -> u32 {
    return HEADS + pixel.y * width + pixel.x;
}

// For each sample, the light that some layers give, and the share of what lies behind that shows through.
struct Layered {
    light: mat4x3f,
    clear: vec4f,
}

const NO_LAYERS = Layered(mat4x3f(), vec4f(1.0));

// Add a layer, given its words, behind the others.
fn with_layer(sum: Layered, next: u32, red_green: u32, blue_alpha: u32) -> Layered {
    let color = vec4f(unpack2x16unorm(red_green), unpack2x16unorm(blue_alpha));
    let share = select(vec4f(), sum.clear * color.a, samples_in(next));
    let light = mat4x3f(color.rgb * share.x, color.rgb * share.y, color.rgb * share.z, color.rgb * share.w);
    return Layered(sum.light + light, sum.clear - share);
}
