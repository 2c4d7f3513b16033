// The number of pixels that show each label in each view, and the box round them.
// include gathering/drawn.wgsl

// The count, the least column and row, and the greatest. The least have their bits inverted, so that all five start
// at 0 and only grow.
const TALLY_WORDS = 5u;
const THREAD_ROWS = 32u;

@group(0) @binding(3) var<storage> labels: array<u32>;  // one for each of `node_ids`
@group(0) @binding(4) var<storage, read_write> results: array<atomic<u32>>;

// A thread walks down part of a column, and adds each run of one node at once.
@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) invocation: vec3u) {
    gathering = gathering_uniform;
    let size = gathering.size;
    let x = invocation.x;
    var y = invocation.y * THREAD_ROWS;
    let end = select(0u, min(y + THREAD_ROWS, size.y), x < size.x);
    var next = node_id_at(invocation.z, min(vec2u(x, y), size - 1u));
    while y < end {
        let node_id = next;
        let top = y;
        while y < end && next == node_id {
            y++;
            next = node_id_at(invocation.z, vec2u(x, min(y, size.y - 1u)));
        }
        let place = place_of(node_id);
        if place >= 0 {
            let first = gathering.first_result + (invocation.z * gathering.width + labels[place]) * TALLY_WORDS;
            atomicAdd(&results[first], y - top);
            atomicMax(&results[first + 1u], ~x);
            atomicMax(&results[first + 2u], ~top);
            atomicMax(&results[first + 3u], x);
            atomicMax(&results[first + 4u], y - 1u);
        }
    }
}
