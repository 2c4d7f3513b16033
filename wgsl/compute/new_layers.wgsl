// Adding a blended primitive to a pixel's list of layers. shade_layers.wgsl gives the layer its colour afterwards.
// include compute/visibility.wgsl

// Until then, the words for its colour hold these.
const TRIANGLE_ID = RED_GREEN;
const HEAD_INDEX = BLUE_ALPHA;

fn add_layer(id: u32, view_index: u32, pixel: vec2u, covered: u32, depth_key: vec3f) {
    if covered == 0u {
        return;
    }
    let upper_words = vec4u(
        upper_word(keys[key_index(view_index, 0u, pixel)]), upper_word(keys[key_index(view_index, 1u, pixel)]),
        upper_word(keys[key_index(view_index, 2u, pixel)]), upper_word(keys[key_index(view_index, 3u, pixel)]),
    );
    let of_points = select(0u, upper_word(keys[key_index(view_index, WHOLE_PIXEL, pixel)]), WHOLE_PIXEL != CENTRE);
    let coverage = unhidden_samples(covered, depth_key, bitcast<vec4f>(max(upper_words, vec4u(of_points)) >> vec4u(1u)));
    if coverage == 0u {
        return;
    }
    // Neighbouring layers come from one pool, so that they are shaded together, and all pools fill alike.
    let pool = (id / 4u + 29u * (pixel.x / 8u) + 101u * pixel.y + 59u * view_index) % POOLS;
    let link = link_of(pool, atomicAdd(&queue.pools[pool].taken, 1u));
    if link < arrayLength(&layers) / LAYER_WORDS {
        let head = head_index(view_index, pixel);
        let at = link * LAYER_WORDS;
        layers[at + NEXT] = (atomicExchange(&heads[head], link) << 4u) | coverage;
        layers[at + DEPTH_KEY] = sorting_key(coverage, depth_key);
        layers[at + TRIANGLE_ID] = id;
        layers[at + HEAD_INDEX] = head;
    }
}
