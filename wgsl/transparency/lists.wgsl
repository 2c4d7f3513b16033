// Sorting a pixel's list of layers, nearest first, and laying it over the pixel's samples. The sort merges runs
// of doubling length in place.
// include transparency/layers.wgsl

@group(1) @binding(0) var<storage, read_write> layers: array<u32>;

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

fn word(link: u32, field: u32) -> u32 {
    return layers[link * LAYER_WORDS + field];
}

fn after(link: u32) -> u32 {
    return word(link, NEXT) >> 4u;
}

fn join(link: u32, next: u32) {
    layers[link * LAYER_WORDS + NEXT] = (next << 4u) | (word(link, NEXT) & 15u);
}

// Colour breaks ties, so the result never depends on the order in which fragments arrived.
fn is_before(a: u32, b: u32) -> bool {
    let first = vec3u(word(a, DEPTH_KEY), word(a, RED_GREEN), word(a, BLUE_ALPHA));
    let second = vec3u(word(b, DEPTH_KEY), word(b, RED_GREEN), word(b, BLUE_ALPHA));
    let more = first > second;
    let same = first == second;
    return more.x || (same.x && (more.y || (same.y && more.z)));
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
    let from_right = merge.on_right != 0u && (merge.on_left == 0u || is_before(merge.right, merge.left));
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

fn sorted_further(before: Merge, most_turns: u32) -> Merge {
    var merge = before;
    for (var turn = 0u; turn < most_turns && merge.stage != SORTED; turn++) {
        if merge.stage == MEASURING {
            merge = measured(merge);
        } else {
            merge = merged(merge);
        }
    }
    return merge;
}

// For each sample, the light that some layers give, and the share of what lies behind that shows through.
struct Layered {
    light: mat4x3f,
    clear: vec4f,
}

const NO_LAYERS = Layered(mat4x3f(), vec4f(1.0));

// Add a layer behind the others.
fn with_layer(sum: Layered, link: u32) -> Layered {
    let color = vec4f(unpack2x16unorm(word(link, RED_GREEN)), unpack2x16unorm(word(link, BLUE_ALPHA)));
    let share = select(vec4f(), sum.clear * color.a, samples_in(word(link, NEXT)));
    let light = mat4x3f(color.rgb * share.x, color.rgb * share.y, color.rgb * share.z, color.rgb * share.w);
    return Layered(sum.light + light, sum.clear - share);
}

// `light` is what the layers give, and `clear` the share of the sample that shows through them.
fn beneath_layers(sample: vec4f, light: vec3f, clear: f32) -> vec4f {
    let alpha = 1.0 - clear * (1.0 - sample.a);
    let color = encoded((light + clear * sample.a * decoded(sample.rgb)) / max(alpha, 1e-30));
    return select(vec4f(color, alpha), sample, clear == 1.0);
}

// The four samples' colours with a sorted list over them.
fn beneath_list(samples: mat4x4f, head: u32) -> mat4x4f {
    var sum = NO_LAYERS;
    for (var link = head; link != 0u; link = after(link)) {
        sum = with_layer(sum, link);
    }
    return mat4x4f(
        beneath_layers(samples[0], sum.light[0], sum.clear[0]),
        beneath_layers(samples[1], sum.light[1], sum.clear[1]),
        beneath_layers(samples[2], sum.light[2], sum.clear[2]),
        beneath_layers(samples[3], sum.light[3], sum.clear[3]),
    );
}
