// Where an image's levels lie in the atlas, and what their texels mean. Filtering and mipmaps share this.
//
// A texel is one word of four bytes, which shaders decode themselves. So colours and data lie side by side, and
// one gather fetches all of four texels. Each level is followed by a gutter: one more column and row, which
// repeat its first, so that a gather can cross the edge of a repeating texture.
// include common/options.wgsl
// include texture/texture_options.wgsl
// include common/types.wgsl
// include common/math.wgsl

// One allocation holds only so much, so the atlas may have more pages. Layers are numbered through them all.
const PAGE_LAYERS = 256u;
const WEIGHT_FLOOR = 1e-4;  // added to alpha as a weight, so that wholly clear texels keep their colour

struct AtlasImage {
    base: vec3u,  // x, y and layer of level 0
    tail: vec3u,  // x, y and layer of the block that holds the other levels
    size: vec2u,  // of level 0; zero for no image
    flags: u32,
}

// The inverse of Python's `AtlasPlace.words`.
fn unpack_image(words: vec4u) -> AtlasImage {
    let low = words.xyz & vec3u(0xffffu);
    let high = words.xyz >> vec3u(16u);
    let layers = vec2u(words.w >> 8u, words.w >> 20u) & vec2u(0xfffu);
    let base = vec3u(low.x, high.x, layers.x);
    return AtlasImage(base, vec3u(low.y, high.y, layers.y), vec2u(low.z, high.z), words.w & 255u);
}

fn is_set(image: AtlasImage, flag: u32) -> bool {
    return (image.flags & flag) != 0u;
}

struct MipLevel {
    origin: vec2i,
    page: u32,
    layer: u32,  // in its page
    size: vec2i,
}

// Level 1 starts the tail, and the smaller levels lie beside it in a line along its longer side.
fn mip_level(image: AtlasImage, level: u32) -> MipLevel {
    let half = max(image.size >> vec2u(1u), vec2u(1u));
    let earlier = max(level, 2u) - 2u;
    let along = half - (half >> vec2u(earlier)) + earlier;
    let beside = select(vec2u(half.x + 1u, along.y), vec2u(along.x, half.y + 1u), image.size.x > image.size.y);
    let origin = select(image.tail + vec3u(select(vec2u(), beside, level > 1u), 0u), image.base, level == 0u);
    let size = max(image.size >> vec2u(level), vec2u(1u));
    return MipLevel(vec2i(origin.xy), origin.z / PAGE_LAYERS, origin.z % PAGE_LAYERS, vec2i(size));
}

fn holds_srgb(image: AtlasImage) -> bool {
    return LINEAR && (!DATA_TEXTURES || is_set(image, HOLDS_SRGB));
}

// What a colour is multiplied by while it is averaged with others.
fn alpha_weights(image: AtlasImage, alphas: vec4f) -> vec4f {
    return select(vec4f(1.0), alphas + WEIGHT_FLOOR, ALPHA_WEIGHTS && is_set(image, WEIGHTED_BY_ALPHA));
}

// One channel of four texels, from 0 to 1.
fn channel_of(texels: vec4u, shift: u32) -> vec4f {
    return vec4f(vec4i((texels >> vec4u(shift)) & vec4u(255u))) * (1.0 / 255.0);
}

// The same as the values that are averaged. The curve is within 0.06 of a step of sRGB's, and quicker than pow.
fn values_of(image: AtlasImage, texels: vec4u, shift: u32) -> vec4f {
    let c = channel_of(texels, shift);
    let curve = 0.0010793506 + c * (0.027621993 + c * (0.56539529 + c * (0.51577128 - c * 0.10986793)));
    return select(c, select(curve, c * (1.0 / 12.92), c <= vec4f(0.04045)), holds_srgb(image));
}

// The weighted sum of four texels. Add such sums until their weights come to 1, then call `straight_color`.
fn texel_sum(image: AtlasImage, texels: vec4u, weights: vec4f) -> vec4f {
    let alphas = channel_of(texels, 24u);
    let color_weights = weights * alpha_weights(image, alphas);
    return vec4f(
        dot(color_weights, values_of(image, texels, 0u)),
        dot(color_weights, values_of(image, texels, 8u)),
        dot(color_weights, values_of(image, texels, 16u)),
        dot(weights, alphas),
    );
}

fn straight_color(image: AtlasImage, sum: vec4f) -> vec4f {
    return vec4f(sum.rgb / alpha_weights(image, sum.aaaa).x, sum.a);
}
