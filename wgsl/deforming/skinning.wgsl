// Morph and skin the vertices of one character's meshes, for each view of a batch.
// include common/types.wgsl
// include common/math.wgsl

struct Skinning {
    vertex_count: u32,
    joint_count: u32,
    target_count: u32,
    only_positions: u32,  // they go to `positions`, from which vertices.wgsl works the normals out
}

// A vertex at rest, with its runs in `pulls` and in `changes`.
struct RiggedVertex {
    position: vec3f,
    first_pull: u32,
    normal: vec3f,
    end_pull: u32,
    tangent: vec4f,  // zeros if it follows the UVs
    first_change: u32,
    end_change: u32,
    place: u32,  // in `vertex_poses`, for the first view
    step_per_view: u32,
}

struct Pull {
    joint: u32,
    weight: f32,
}

// What one morph target adds to one vertex.
struct Change {
    position: vec3f,
    morph_target: u32,
    normal: vec3f,
    tangent: vec3f,
}

@group(0) @binding(0) var<uniform> skinning: Skinning;
@group(0) @binding(1) var<storage> rigged: array<RiggedVertex>;
@group(0) @binding(2) var<storage> pulls: array<Pull>;
@group(0) @binding(3) var<storage> changes: array<Change>;
@group(0) @binding(4) var<storage> joints: array<vec4f>;  // (views, joint_count, 3): the rows of each matrix
@group(0) @binding(5) var<storage> weights: array<f32>;  // (views, target_count)
@group(0) @binding(6) var<storage, read_write> vertex_poses: array<VertexPose>;
@group(0) @binding(7) var<storage, read_write> positions: array<f32>;  // (views, vertex_count, 3)

@compute @workgroup_size(64)
fn skin(@builtin(global_invocation_id) id: vec3u) {
    let sizes = skinning;
    let index = id.y * GROUPS_PER_ROW * 64u + id.x;
    if index >= sizes.vertex_count {
        return;
    }
    var vertex = rigged[index];
    for (var nth = vertex.first_change; nth < vertex.end_change; nth++) {
        let weight = weights[id.z * sizes.target_count + changes[nth].morph_target];
        vertex.position += weight * changes[nth].position;
        vertex.normal += weight * changes[nth].normal;
        vertex.tangent += weight * vec4f(changes[nth].tangent, 0.0);
    }
    var rows = mat3x4f();
    for (var nth = vertex.first_pull; nth < vertex.end_pull; nth++) {
        let pull = pulls[nth];
        let first = 3u * (id.z * sizes.joint_count + pull.joint);
        rows += pull.weight * mat3x4f(joints[first], joints[first + 1u], joints[first + 2u]);
    }
    let position = vec4f(vertex.position, 1.0) * rows;
    if sizes.only_positions != 0u {
        let at = id.z * sizes.vertex_count + index;
        positions[3u * at] = position.x;
        positions[3u * at + 1u] = position.y;
        positions[3u * at + 2u] = position.z;
        return;
    }
    // The rows of the inverse transpose times the determinant, which exist even where a joint flattens.
    let cofactors = mat3x3f(
        cross(rows[1].xyz, rows[2].xyz), cross(rows[2].xyz, rows[0].xyz), cross(rows[0].xyz, rows[1].xyz),
    );
    let handedness = sign_of(dot(rows[0].xyz, cofactors[0]) >= 0.0);
    let tangent = vec4f(unit(vec4f(vertex.tangent.xyz, 0.0) * rows), vertex.tangent.w * handedness);
    let normal = unit(vertex.normal * cofactors) * handedness;
    vertex_poses[vertex.place + id.z * vertex.step_per_view] = VertexPose(
        position, pack2x16snorm(tangent.xy), normal, pack2x16snorm(tangent.zw),
    );
}
