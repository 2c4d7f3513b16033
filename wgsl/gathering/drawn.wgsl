// What the kernels share that run after either rasteriser, and gather something from the ids that it drew.
// include common/math.wgsl

// Where an output lies among the words that were drawn.
struct Region {
    first: u32,
    view_step: u32,
    row_step: u32,
    pixel_step: u32,
}

struct Gathering {
    node_id: Region,
    @align(16) face_id: Region,
    @align(16) barycentric: Region,
    size: vec2u,
    views: u32,
    nodes: u32,  // the length of `node_ids`
    first_result: u32,  // the word at which the results begin
    width: u32,  // the number of an attribute's channels, or of a tally's labels
    // The rest are for attributes. `values` holds only a run of the channels, which `lanes` threads take in turn.
    first_channel: u32,
    channels: u32,
    lanes: u32,
    is_integer: u32,
    is_cleared: u32,  // the results hold their empty value already
}

@group(0) @binding(0) var<uniform> gathering_uniform: Gathering;
@group(0) @binding(1) var<storage> drawn: array<u32>;
@group(0) @binding(2) var<storage> node_ids: array<i32>;  // sorted: the nodes that have something to gather

var<private> gathering: Gathering;

fn word_of(region: Region, view: u32, pixel: vec2u) -> u32 {
    return region.first + view * region.view_step + pixel.y * region.row_step + pixel.x * region.pixel_step;
}

fn node_id_at(view: u32, pixel: vec2u) -> i32 {
    return bitcast<i32>(drawn[word_of(gathering.node_id, view, pixel)]);
}

// A node's place in `node_ids`, or -1.
fn place_of(node_id: i32) -> i32 {
    var low = 0u;
    for (var left = gathering.nodes; left > 1u; left -= left >> 1u) {
        let middle = low + (left >> 1u);
        low = select(low, middle, node_ids[middle] <= node_id);
    }
    return select(-1, i32(low), gathering.nodes > 0u && node_ids[low] == node_id);
}
