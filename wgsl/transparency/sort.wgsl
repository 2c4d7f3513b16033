// The hardware rasteriser's kernels that sort each pixel's list of layers.
//
// lavapipe ends a thread's loops after 65,535 turns. So a thread stops short of that and sets UNSORTED. The
// picture is then drawn again with DEEP_LISTS, where each of many dispatches goes on where the last one stopped.
// include transparency/lists.wgsl

@group(0) @binding(0) var opaque_depth: DepthTexture;
@group(0) @binding(1) var<storage, read_write> paused: array<Merge>;  // for each pixel, with DEEP_LISTS

const MOST_TURNS = 60000u;

@compute @workgroup_size(64)
fn sort(@builtin(global_invocation_id) id: vec3u) {
    let width = textureDimensions(opaque_depth).x;
    if id.x >= width {
        return;
    }
    let head = head_word(id.xy, width);
    var merge = first_merge(layers[head], 1u);
    if DEEP_LISTS && paused[head - HEADS].run != 0u {
        merge = paused[head - HEADS];
    }
    if (merge.left == 0u && merge.head == 0u) || merge.stage == SORTED {
        return;
    }
    merge = sorted_further(merge, MOST_TURNS);
    layers[head] = select(0u, merge.head, merge.stage == SORTED);
    if DEEP_LISTS {
        paused[head - HEADS] = merge;
    } else if merge.stage != SORTED {
        layers[UNSORTED] = 1u;
    }
}

// This runs after the last `sort` of deep lists, and makes a long list short enough for `compose` to walk. It
// blends the first MOST_TURNS layers, and puts four layers in their place: the result for each sample.
@compute @workgroup_size(64)
fn shorten(@builtin(global_invocation_id) id: vec3u) {
    let width = textureDimensions(opaque_depth).x;
    let head = head_word(id.xy, width);
    if id.x >= width || paused[head - HEADS].run == 0u {
        return;
    }
    if paused[head - HEADS].stage != SORTED {
        layers[UNSORTED] = 1u;
    }
    var sum = NO_LAYERS;
    var link = layers[head];
    for (var turn = 0u; turn < MOST_TURNS && link != 0u; turn++) {
        sum = with_layer(sum, link);
        link = after(link);
    }
    if link == 0u {
        return;
    }
    var place = layers[head];
    for (var sample = 0u; sample < 4u; sample++) {
        let alpha = 1.0 - sum.clear[sample];
        let color = sum.light[sample] / max(alpha, 1e-30);
        let next = select(after(place), link, sample == 3u);
        layers[place * LAYER_WORDS + NEXT] = (next << 4u) | (1u << sample);
        layers[place * LAYER_WORDS + RED_GREEN] = pack2x16unorm(color.rg);
        layers[place * LAYER_WORDS + BLUE_ALPHA] = pack2x16unorm(vec2f(color.b, alpha));
        place = next;
    }
}
