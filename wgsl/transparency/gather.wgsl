// Add the blended surfaces in front of the opaque ones to their pixels' lists.
// include hardware/points_and_lines.wgsl
// include transparency/layer_color.wgsl

@group(1) @binding(0) var<storage, read_write> layers: array<atomic<u32>>;
@group(1) @binding(1) var opaque_depth: DepthTexture;

@fragment
fn gather(in: Varyings, @builtin(front_facing) front_facing: bool, @builtin(sample_mask) covered: u32) {
    let fragment = fragment_of(in, front_facing, select(1u, covered, ANTIALIAS));
    add_layer(fragment, vec2u(in.clip.xy), vec3f(in.clip.z, dpdx(in.clip.z), dpdy(in.clip.z)));
}

// `depth_key` is the value at the pixel's centre, and its change over a pixel in x and y.
fn add_layer(fragment: Fragment, pixel: vec2u, depth_key: vec3f) {
    var opaque = vec4f(textureLoad(opaque_depth, pixel, 0));
    if ANTIALIAS {
        opaque.y = textureLoad(opaque_depth, pixel, 1);
        opaque.z = textureLoad(opaque_depth, pixel, 2);
        opaque.w = textureLoad(opaque_depth, pixel, 3);
    }
    let coverage = unhidden_samples(fragment.coverage, depth_key, opaque);
    let words = shade_layer(fragment.primitive, fragment.point, fragment.view);
    report_cut_loops();
    if coverage == 0u || all(words == vec2u()) {
        return;
    }

    let size = textureDimensions(opaque_depth);
    let first_link = (HEADS + size.x * size.y) / LAYER_WORDS + 1u;
    let link = first_link + atomicAdd(&layers[LAYER_COUNT], 1u);
    if link >= arrayLength(&layers) / LAYER_WORDS {
        atomicMax(&layers[MOST_NEEDED], min(link + 1u, 1u << 29u) * LAYER_WORDS);
        return;
    }
    let at = link * LAYER_WORDS;
    let next = atomicExchange(&layers[head_word(pixel, size.x)], link);
    atomicStore(&layers[at + NEXT], (next << 4u) | coverage);
    atomicStore(&layers[at + DEPTH_KEY], sorting_key(coverage, depth_key));
    atomicStore(&layers[at + RED_GREEN], words.x);
    atomicStore(&layers[at + BLUE_ALPHA], words.y);
}
