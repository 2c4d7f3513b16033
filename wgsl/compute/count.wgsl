// Kernels of one workgroup that size the dispatch after them, for the queue's tiles or for the new layers.
// include compute/visibility.wgsl

@group(3) @binding(0) var<storage, read_write> workgroups: vec3u;

const MOST_TILES = 1u << 30u;
const LANES = POOLS;

var<workgroup> counts: array<u32, LANES>;

fn dispatch_of(count: u32) -> vec3u {
    return vec3u(min(count, GROUPS_PER_ROW), (count + GROUPS_PER_ROW - 1u) / GROUPS_PER_ROW, 1u);
}

// Numbers the tiles of the queued primitives in order, by a prefix sum, and empties the queue for its next use.
@compute @workgroup_size(LANES)
fn count_tiles(@builtin(local_invocation_index) lane: u32) {
    let arrivals = atomicLoad(&queue.arrivals);
    let length = select(0u, arrivals, arrivals <= arrayLength(&queue.primitives));
    let share = (length + LANES - 1u) / LANES;
    let end = min((lane + 1u) * share, length);
    var sum = 0u;
    for (var slot = lane * share; slot < end; slot++) {
        sum = min(sum + queue.primitives[slot].first_tile, MOST_TILES + 1u);
    }
    var tile = 0u - sum;
    for (var apart = 1u; apart < LANES; apart *= 2u) {
        counts[lane] = sum;
        workgroupBarrier();
        sum = min(sum + select(0u, counts[(lane - apart) % LANES], lane >= apart), MOST_TILES + 1u);
        workgroupBarrier();
    }
    tile += sum;
    for (var slot = lane * share; slot < end; slot++) {
        let own = queue.primitives[slot].first_tile;
        queue.primitives[slot].first_tile = tile;
        tile += own;
    }
    if lane == LANES - 1u {
        let needed = select(select(0u, arrivals, length != arrivals), 0xffffffffu, sum > MOST_TILES);
        queue.length_needed = max(queue.length_needed, needed);
        queue.length = length;
        queue.tiles = select(0u, sum, needed == 0u);
        atomicStore(&queue.arrivals, 0u);
        workgroups = dispatch_of(queue.tiles);
    }
}

@compute @workgroup_size(POOLS)
fn count_layers(@builtin(local_invocation_index) pool: u32) {
    let taken = atomicLoad(&queue.pools[pool].taken);
    queue.pools[pool].first_unshaded = queue.pools[pool].end_unshaded;
    queue.pools[pool].end_unshaded = taken;
    counts[pool] = taken;
    workgroupBarrier();
    if pool == 0u {
        var most = 0u;
        for (var other = 0u; other < POOLS; other++) {
            most = max(most, counts[other]);
        }
        let needed = link_of(0u, (most + POOL_RUN - 1u) / POOL_RUN * POOL_RUN);
        let fits = needed <= arrayLength(&layers) / LAYER_WORDS;
        queue.layers_needed = max(queue.layers_needed, select(needed, 0u, fits));
        workgroups = dispatch_of(select(0u, needed / 64u, fits));
    }
}
