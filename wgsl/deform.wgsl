// Write a moving mesh's vertices, with normals worked out anew, for each view of a batch.
// include types.wgsl
// include math.wgsl

struct Deformation {
    first_vertex: u32,
    vertex_count: u32,
    point_count: u32,
}

// Where a vertex takes its position from, and its run of corners in `fans`. A vertex with too many corners
// for one thread has none there: its normal comes ready made, as the point `normal`. That is 0 for the others.
struct Recipe {
    point: u32,
    first_corner: u32,
    end_corner: u32,
    normal: u32,
}

@group(0) @binding(0) var<uniform> deformation: Deformation;
@group(0) @binding(1) var<storage> points: array<f32>;  // (views, point_count, 3)
@group(0) @binding(2) var<storage> recipes: array<Recipe>;
@group(0) @binding(3) var<storage> fans: array<u32>;  // three points for each corner, its own first
@group(0) @binding(4) var<storage, read_write> vertices: array<Vertex>;

fn point_at(index: u32, view: u32) -> vec3f {
    let at = 3u * (view * deformation.point_count + index);
    return vec3f(points[at], points[at + 1u], points[at + 2u]);
}

@compute @workgroup_size(64)
fn deform(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * GROUPS_PER_ROW * 64u + id.x;
    if index >= deformation.vertex_count {
        return;
    }
    let recipe = recipes[index];
    var sum = vec3f();
    if recipe.normal != 0u {
        sum = point_at(recipe.normal, id.z);
    }
    for (var corner = recipe.first_corner; corner < recipe.end_corner; corner++) {
        let apex = point_at(fans[3u * corner], id.z);
        let first = point_at(fans[3u * corner + 1u], id.z) - apex;
        let second = point_at(fans[3u * corner + 2u], id.z) - apex;
        let across = cross(unit(first), unit(second));
        let sine = length(across);
        if is_finite(first + second) && sine > 1e-7 {
            sum += across * (atan2(sine, dot(unit(first), unit(second))) / sine);
        }
    }
    let at = deformation.first_vertex + id.z * deformation.vertex_count + index;
    vertices[at] = Vertex(point_at(recipe.point, id.z), unit(sum));
}
