// Write a moving mesh's vertices, with normals worked out anew, for each view of a batch.
// include common/types.wgsl
// include common/math.wgsl

struct Deformation {
    first_vertex: u32,
    vertex_count: u32,
    position_count: u32,
}

// Where a vertex takes its position from, and its run in `fans`: the corners of faces whose normals it averages.
// A vertex with too many corners for one thread has none there. Python works out its normal, and passes it
// among the positions, at the index `normal`. That index is 0 for all other vertices.
struct VertexSource {
    position: u32,
    first_corner: u32,
    end_corner: u32,
    normal: u32,
}

@group(0) @binding(0) var<uniform> deformation: Deformation;
@group(0) @binding(1) var<storage> positions: array<f32>;  // (views, position_count, 3)
@group(0) @binding(2) var<storage> sources: array<VertexSource>;
@group(0) @binding(3) var<storage> fans: array<u32>;  // for each corner its face's three positions, its own first
@group(0) @binding(4) var<storage, read_write> vertex_poses: array<VertexPose>;

fn position_at(index: u32, view: u32) -> vec3f {
    let at = 3u * (view * deformation.position_count + index);
    return vec3f(positions[at], positions[at + 1u], positions[at + 2u]);
}

@compute @workgroup_size(64)
fn deform(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * GROUPS_PER_ROW * 64u + id.x;
    if index >= deformation.vertex_count {
        return;
    }
    let source = sources[index];
    var sum = vec3f();
    if source.normal != 0u {
        sum = position_at(source.normal, id.z);
    }
    for (var corner = source.first_corner; corner < source.end_corner; corner++) {
        let apex = position_at(fans[3u * corner], id.z);
        let first = position_at(fans[3u * corner + 1u], id.z) - apex;
        let second = position_at(fans[3u * corner + 2u], id.z) - apex;
        let across = cross(unit(first), unit(second));
        let sine = length(across);
        if is_finite(first + second) && sine > 1e-7 {
            sum += across * (atan2(sine, dot(unit(first), unit(second))) / sine);
        }
    }
    let at = deformation.first_vertex + id.z * deformation.vertex_count + index;
    vertex_poses[at] = VertexPose(position_at(source.position, id.z), 0u, unit(sum), 0u);
}
