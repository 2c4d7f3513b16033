// A named attribute at every pixel: from the node and the face that are seen there to the rows of their values.
// include gathering/drawn.wgsl

// Where one node's mesh has the attribute.
struct Source {
    first_row: u32,
    first_index: u32,
    corners: u32,  // of each primitive; 0 if the rows are those of the primitives themselves
}

@group(0) @binding(3) var<storage> sources: array<Source>;  // one for each of `node_ids`
@group(0) @binding(4) var<storage> indices: array<u32>;  // as the user gave them
@group(0) @binding(5) var<storage> values: array<u32>;
@group(0) @binding(6) var<storage, read_write> results: array<u32>;

// On a GPU a thread takes one channel, so that neighbours write neighbouring words across the link to the host.
@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) invocation: vec3u) {
    gathering = gathering_uniform;
    let thread = invocation.y * GROUPS_PER_ROW * 64u + invocation.x;
    let number = thread / gathering.lanes;
    let row = number / gathering.size.x;
    let view = row / gathering.size.y;
    let pixel = vec2u(number - row * gathering.size.x, row - view * gathering.size.y);
    if view >= gathering.views {
        return;
    }
    let first = gathering.first_result + number * gathering.width + gathering.first_channel;
    let lane = thread - number * gathering.lanes;
    let place = place_of(node_id_at(view, pixel));
    if place < 0 {
        let end = select(gathering.channels, 0u, gathering.is_cleared != 0u);
        for (var channel = lane; channel < end; channel += gathering.lanes) {
            results[first + channel] = 0u - gathering.is_integer;
        }
        return;
    }
    let source = sources[place];
    let face = drawn[word_of(gathering.face_id, view, pixel)];
    let at = word_of(gathering.barycentric, view, pixel);
    let weights = bitcast<vec3f>(vec3u(drawn[at], drawn[at + 1u], drawn[at + 2u]));
    var rows = vec3u(face);
    if source.corners != 0u {
        let corners = source.first_index + face * source.corners + min(vec3u(0u, 1u, 2u), vec3u(source.corners - 1u));
        rows = vec3u(indices[corners.x], indices[corners.y], indices[corners.z]);
    }
    let starts = (source.first_row + rows) * gathering.channels;
    let nearest = select(select(starts.z, starts.y, weights.y >= weights.z), starts.x, all(weights.xx >= weights.yz));
    let interpolates = source.corners > 1u && gathering.is_integer == 0u;
    for (var channel = lane; channel < gathering.channels; channel += gathering.lanes) {
        var bits = values[select(nearest, starts.x, interpolates) + channel];
        if interpolates {
            // In this form, a value that the corners share comes out exactly.
            let origin = bitcast<f32>(bits);
            let others = bitcast<vec2f>(vec2u(values[starts.y + channel], values[starts.z + channel]));
            let change = select(others - origin, vec2f(), others == vec2f(origin));
            bits = bitcast<u32>(origin + dot(weights.yz, change));
        }
        results[first + channel] = bits;
    }
}
