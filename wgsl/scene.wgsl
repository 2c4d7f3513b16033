// The scene's buffers, and the way from a vertex to the screen.
// include types.wgsl
// include math.wgsl

const MOST_VIEWS = 256;

@group(0) @binding(0) var<uniform> views: array<View, MOST_VIEWS>;
@group(0) @binding(1) var<uniform> scene_row: Scene;
@group(0) @binding(2) var<storage> indices: array<u32>;
@group(0) @binding(3) var<storage> vertices: array<Vertex>;
@group(0) @binding(4) var<storage> paint: array<Paint>;
@group(0) @binding(5) var<storage> instances: array<Instance>;
@group(0) @binding(6) var<storage> materials: array<Material>;
// The first rows again. A CPU reads a uniform once, but storage once for every lane.
@group(0) @binding(7) var<uniform> first_instance: Instance;
@group(0) @binding(8) var<uniform> first_material: Material;
@group(0) @binding(9) var<storage> lights: array<Light>;
@group(0) @binding(13) var loops_were_cut: texture_storage_2d<r32uint, write>;  // if ON_CPU

const HANDEDNESS = select(1.0, -1.0, MIRRORED_VIEW);

var<private> scene: Scene;
var<private> image_size: vec2f;
var<private> only_instance: Instance;
var<private> only_material: Material;

// Every entry point starts with this. Inside a branch or a loop, a CPU reads even a uniform lane by lane.
fn read_scene() {
    scene = scene_row;
    image_size = views[0].size;
    only_instance = first_instance;
    only_material = first_material;
}

// lavapipe gives a thread 65,535 turns of loops in all, and after that lets each loop run only once.
// So a thread ends by trying one more. Its length comes from a buffer, so that no compiler unrolls it.
fn report_cut_loops() {
    if WATCHES_LOOPS {
        var sum = 0u;
        for (var turn = 0u; turn < scene.three; turn++) {
            sum = 3u * sum + 1u;
        }
        if sum != 13u {
            textureStore(loops_were_cut, vec2u(), vec4u(1u));  // if WATCHES_LOOPS
        }
    }
}

fn instance_at(index: u32, view: View) -> Instance {
    if !MANY_INSTANCES {
        return only_instance;
    }
    return instances[index + view.index * scene.instances_per_view];
}

fn material_at(index: u32) -> Material {
    if !MANY_MATERIALS {
        return only_material;
    }
    return materials[index];
}

fn triangle_indices(instance: Instance, triangle: u32) -> vec3u {
    let first = instance.first_index + 3u * triangle;
    return vec3u(indices[first], indices[first + 1u], indices[first + 2u]);
}

fn vertex_at(index: u32, instance: Instance, view: View) -> Vertex {
    return vertices[index + view.index * instance.vertices_per_view];
}

fn relative_to(view: View, position: vec3f, position_low: vec3f) -> vec3f {
    // The `min` stops a compiler with fast maths from adding the low parts first, which loses them.
    return min(position - view.origin, vec3f(3e38)) + (position_low - view.origin_low);
}

fn relative_from_local(instance: Instance, view: View) -> mat4x3f {
    let origin = relative_to(view, instance.origin, instance.origin_low);
    return mat4x3f(instance.x_axis, instance.y_axis, instance.z_axis, origin);
}

// A vertex as the surface shader needs it.
struct Corner {
    position: vec3f,  // relative
    normal: vec3f,
    color: vec4f,
    uvs: vec4f,  // both sets
}

fn corner_at(index: u32, instance: Instance, view: View) -> Corner {
    let vertex = vertex_at(index, instance, view);
    // The inverse transpose times |determinant|, which exists for a flattened node too.
    let cofactors = mat3x3f(
        cross(instance.y_axis, instance.z_axis),
        cross(instance.z_axis, instance.x_axis),
        cross(instance.x_axis, instance.y_axis),
    );
    var corner = Corner(
        relative_from_local(instance, view) * vec4f(vertex.position, 1.0),
        unit(cofactors * vertex.normal) * instance.facing,
        vec4f(1.0),
        vec4f(),
    );
    if VERTEX_COLORS {
        let ink = paint[index].ink;
        corner.color -= vec4f(unpack2x16unorm(ink.x), unpack2x16unorm(ink.y));
    }
    if TEXTURES {
        corner.uvs = vec4f(paint[index].uv, paint[index].uv2);
    }
    return corner;
}
