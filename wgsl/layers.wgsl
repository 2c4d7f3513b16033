// The layout of the buffer that holds, for each pixel, a linked list of the blended surfaces over it.
//
// A link is the place of a layer in words over LAYER_WORDS, and 0 ends a list.

const MOST_NEEDED = 0u;  // the word that says how many words were needed, when they did not fit
const LAYER_COUNT = 1u;
const HEADS = 4u;  // a link for each pixel; the layers follow

const LAYER_WORDS = 4u;
const NEXT = 0u;  // a link, shifted left past the four bits of coverage
const NEARNESS = 1u;  // z / w
const RED_GREEN = 2u;
const BLUE_ALPHA = 3u;

fn head_word(pixel: vec2u, width: u32) -> u32 {
    return HEADS + pixel.y * width + pixel.x;
}
