// Sort each pixel's list of layers, nearest first, by merging runs of doubling length in place.
// include layers.wgsl

@group(0) @binding(0) var<storage, read_write> layers: array<u32>;
@group(0) @binding(1) var opaque_nearness: DepthTarget;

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
    let first = vec3u(word(a, NEARNESS), word(a, RED_GREEN), word(a, BLUE_ALPHA));
    let second = vec3u(word(b, NEARNESS), word(b, RED_GREEN), word(b, BLUE_ALPHA));
    let more = first > second;
    let same = first == second;
    return more.x || (same.x && (more.y || (same.y && more.z)));
}

@compute @workgroup_size(64)
fn sort(@builtin(global_invocation_id) id: vec3u) {
    let width = textureDimensions(opaque_nearness).x;
    if id.x >= width {
        return;
    }
    var head = layers[head_word(id.xy, width)];
    var sorted = head == 0u || after(head) == 0u;
    for (var run = 1u; !sorted; run *= 2u) {
        var left = head;
        var tail = 0u;
        var merges = 0u;
        for (; left != 0u; merges++) {
            var right = left;
            var on_left = 0u;
            for (; on_left < run && right != 0u; on_left++) {
                right = after(right);
            }
            var on_right = select(run, 0u, right == 0u);
            while on_left + on_right != 0u {
                var taken = left;
                if on_right != 0u && (on_left == 0u || is_before(right, left)) {
                    taken = right;
                    right = after(right);
                    on_right = select(on_right - 1u, 0u, right == 0u);
                } else {
                    left = after(left);
                    on_left--;
                }
                if tail == 0u {
                    head = taken;
                } else {
                    join(tail, taken);
                }
                tail = taken;
            }
            left = right;
        }
        join(tail, 0u);
        sorted = merges == 1u;
        layers[head_word(id.xy, width)] = head;
    }
}
