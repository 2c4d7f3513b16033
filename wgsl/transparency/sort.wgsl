// The hardware rasteriser's kernels for lists too long for `sum_of_list`. They sort each pixel's list, nearest
// first, by merging runs of doubling length in place.
//
// lavapipe ends a thread's loops after 65,535 turns. So a thread stops short of that, and each of many dispatches
// goes on where the last one stopped.
// include transparency/lists.wgsl

@group(0) @binding(0) var opaque_depth: DepthTexture;
@group(0) @binding(1) var<storage, read_write> paused: array<Merge>;  // for each pixel

const MOST_TURNS = 60000u;

// A sort in progress. It merges the runs that start at `left` and `right` onto the list from `head` to `tail`.
struct Merge {
    head: u32,
    tail: u32,
    left: u32,
    right: u32,
    on_left: u32,  // layers of the left run that are still to be taken
    on_right: u32,
    run: u32,  // the length of the sorted runs; 0 before the sort begins
    stage: u32,
}

const MEASURING = 0u;  // `right` walks to the end of the left run
const MERGING = 1u;
const SORTED = 2u;

fn join(link: u32, next: u32) {
    layers[link * LAYER_WORDS + NEXT] = (next << 4u) | (word(link, NEXT) & 15u);
}

fn first_merge(head: u32, run: u32) -> Merge {
    return Merge(0u, 0u, head, head, 0u, 0u, run, MEASURING);
}

fn measured(before: Merge) -> Merge {
    var merge = before;
    merge.right = after(merge.right);
    merge.on_left++;
    if merge.right == 0u && merge.head == 0u {
        merge.head = merge.left;  // one run holds them all
        merge.stage = SORTED;
    } else if merge.right == 0u || merge.on_left == merge.run {
        merge.on_right = select(merge.run, 0u, merge.right == 0u);
        merge.stage = MERGING;
    }
    return merge;
}

fn merged(before: Merge) -> Merge {
    var merge = before;
    let is_right_nearer = is_nearer(layer_at(merge.right), layer_at(merge.left));
    let from_right = merge.on_right != 0u && (merge.on_left == 0u || is_right_nearer);
    let taken = select(merge.left, merge.right, from_right);
    let next = after(taken);
    if from_right {
        merge.right = next;
        merge.on_right = select(merge.on_right - 1u, 0u, next == 0u);
    } else {
        merge.left = next;
        merge.on_left--;
    }
    if merge.head == 0u {
        merge.head = taken;
    } else {
        join(merge.tail, taken);
    }
    merge.tail = taken;
    if merge.on_left + merge.on_right == 0u {
        merge.left = merge.right;
        merge.stage = MEASURING;
        if merge.right == 0u {
            join(taken, 0u);
            merge = first_merge(merge.head, 2u * merge.run);
        }
    }
    return merge;
}

@compute @workgroup_size(64)
fn sort(@builtin(global_invocation_id) id: vec3u) {
    let width = textureDimensions(opaque_depth).x;
    if id.x >= width {
        return;
    }
    let head = head_word(id.xy, width);
    var merge = first_merge(layers[head], 1u);
    if paused[head - HEADS].run != 0u {
        merge = paused[head - HEADS];
    }
    if (merge.left == 0u && merge.head == 0u) || merge.stage == SORTED {
        return;
    }
    for (var turn = 0u; turn < MOST_TURNS && merge.stage != SORTED; turn++) {
        if merge.stage == MEASURING {
            merge = measured(merge);
        } else {
            merge = merged(merge);
        }
    }
    layers[head] = select(0u, merge.head, merge.stage == SORTED);
    paused[head - HEADS] = merge;
}

// This runs after the last `sort`, and makes a long list short enough for `compose` to walk. It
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
        sum = with_layer(sum, layer_at(link));
        link = after(link);
    }
    if link == 0u {
        return;
    }
    var place = layers[head];
    for (var sample = 0u; sample < 4u; sample++) {
        let alpha = select(1.0 - sum.clear[sample], 1.0, TINTED);
        let words = color_words(vec4f(sum.light[sample] / max(alpha, 1e-30), alpha), 1.0 - sum.stopped[sample]);
        let next = select(after(place), link, sample == 3u);
        layers[place * LAYER_WORDS + NEXT] = (next << 4u) | (1u << sample);
        layers[place * LAYER_WORDS + RED_GREEN] = words.x;
        layers[place * LAYER_WORDS + BLUE_ALPHA] = words.y;
        place = next;
    }
}
