// A thread for each new layer, which gives it its colour.
// include compute/new_layers.wgsl
// include transparency/layer_color.wgsl

@compute @workgroup_size(64)
fn shade_layers(@builtin(global_invocation_id) invocation: vec3u) {
    load_chunk_uniforms();
    let thread = invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
    let link = thread + 1u;
    let pool = thread / POOL_RUN % POOLS;
    let nth = thread / (POOL_RUN * POOLS) * POOL_RUN + thread % POOL_RUN;
    let first_view = views[0];
    if nth < queue.pools[pool].first_unshaded || nth >= queue.pools[pool].end_unshaded {
        return;
    }
    let size = vec2u(image_size);
    let row = word(link, HEAD_INDEX) / size.x;
    let place = vec2f(vec2u(word(link, HEAD_INDEX) - row * size.x, row % size.y)) + 0.5;
    var view = first_view;
    if !ONE_VIEW {
        view = views[row / size.y];
    }
    let triangle = triangle_with_id(word(link, TRIANGLE_ID), view);
    let primitive = primitive_of(triangle);
    let point = point_seen_at(triangle, view, place, word(link, NEXT) & ALL_SAMPLES, ALL_SAMPLES);
    let words = shade_layer(primitive, point, view);
    layers[link * LAYER_WORDS + RED_GREEN] = words.x;
    layers[link * LAYER_WORDS + BLUE_ALPHA] = words.y;
    report_cut_loops();
}
