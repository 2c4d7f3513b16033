// The scene's buffers, which every pass that draws it binds as group 0.
// include common/options.wgsl
// include common/types.wgsl

const MOST_VIEWS = 256;
const BENDS = HAS_LENS && !SHADOW_PASS;  // a light has no lens
const HAS_FACES = (FORMS & FACES) != 0u;
const HAS_SQUARES = (FORMS & SQUARES) != 0u;
const HAS_BEADS = (FORMS & BEADS) != 0u;
const HAS_BANDS = (FORMS & BANDS) != 0u;
const HAS_LINES = (FORMS & LINES) != 0u;
const HAS_EDGES = (FORMS & EDGES) != 0u;
const HAS_JOINTS = (FORMS & JOINED_BANDS) != 0u;
const HAS_POINTS = HAS_SQUARES || HAS_BEADS;

@group(0) @binding(0) var<uniform> views: array<View, MOST_VIEWS>;
@group(0) @binding(1) var<uniform> scene_uniform: Scene;
@group(0) @binding(2) var<storage> indices: array<u32>;  // mirrored on a CPU
@group(0) @binding(3) var<storage> vertex_poses: array<VertexPose>;  // mirrored on a CPU
@group(0) @binding(4) var<storage> vertex_attributes: array<VertexAttributes>;  // mirrored on a CPU
@group(0) @binding(5) var<storage> instances: array<Instance>;  // mirrored on a CPU
@group(0) @binding(6) var<storage> materials: array<Material>;  // mirrored on a CPU
// The first instance and material again, for scenes that have no others: a CPU reads a uniform once for
// all its SIMD lanes, but storage once for each lane.
@group(0) @binding(7) var<uniform> first_instance: Instance;
@group(0) @binding(8) var<uniform> first_material: Material;
// lens/rays.wgsl describes these.
@group(0) @binding(24) var<uniform> lens_table: array<Lens, MOST_LENSES>;  // if HAS_LENS
@group(0) @binding(25) var ray_table: texture_2d_array<f32>;  // if HAS_LENS
@group(0) @binding(26) var cone_table: texture_2d_array<f32>;  // if HAS_LENS

var<private> scene: Scene;
var<private> image_size: vec2f;
var<private> only_instance: Instance;
var<private> only_material: Material;

// Every entry point starts with this, since inside a branch or a loop a CPU reads even a uniform lane by lane.
fn load_uniforms() {
    scene = scene_uniform;
    image_size = views[0].size;
    only_instance = first_instance;
    only_material = first_material;
}

fn instance_at(index: u32, view: View) -> Instance {
    if !MANY_INSTANCES {
        return only_instance;
    }
    return instances[index + view.index * scene.instances_per_view];
}

fn material_of(instance: Instance) -> Material {
    var material = only_material;
    if MANY_MATERIALS {
        material = materials[instance.material];
    }
    if COLORS_PER_VIEW && instance.flags >= FIRST_COLOR_ROW {
        let row = instances[instance.flags / FIRST_COLOR_ROW];
        material.color = vec4f(row.x_axis, row.alpha_cutoff);
    }
    return material;
}

fn triangle_indices(instance: Instance, triangle: u32) -> vec3u {
    let first = instance.first_index + 3u * triangle;
    return vec3u(indices[first], indices[first + 1u], indices[first + 2u]);
}

fn pose_at(index: u32, instance: Instance, view: View) -> VertexPose {
    return vertex_poses[index + view.index * instance.vertices_per_view];
}

fn lens_of(view: View) -> Lens {
    var lens: Lens;
    lens = lens_table[view.lens];
    return lens;
}

fn ray_at(view: View, pixel: vec2i) -> vec4f {
    var ray = vec4f();
    ray = textureLoad(ray_table, pixel, view.lens, 0);
    return ray;
}

fn cone_at(view: View, region: vec2i) -> vec4f {
    var cone = vec4f();
    cone = textureLoad(cone_table, region, view.lens, 0);
    return cone;
}

fn is_orthographic(view: View) -> bool {
    return view.clip_from_relative[3].w != 0.0;
}

fn along_ray_to_eye(view: View, position: vec3f) -> vec3f {
    return -select(position, view.depth_from_relative.xyz, is_orthographic(view));
}

fn has_flag(instance: Instance, flag: u32) -> bool {
    return (instance.flags & flag) != 0u;
}

// Whether an instance has one of a set of forms. It is a constant wherever FORMS decides it.
fn is_among(instance: Instance, forms: u32) -> bool {
    let is_any = ((forms >> (instance.flags % FIRST_COLOR_ROW / FIRST_FORM)) & 1u) != 0u;
    return (FORMS & forms) != 0u && ((FORMS & ~forms) == 0u || is_any);
}

fn is_culled(instance: Instance, is_front: bool) -> bool {
    return !SHADOW_PASS && has_flag(instance, select(CULL_BACK, CULL_FRONT, is_front));
}

fn relative_to(view: View, position: vec3f, position_low: vec3f) -> vec3f {
    // The `min` stops a compiler with fast maths from adding the low parts first, which loses them.
    return min(position - view.origin, vec3f(3e38)) + (position_low - view.origin_low);
}

fn relative_from_local(instance: Instance, view: View) -> mat4x3f {
    let origin = relative_to(view, instance.origin, instance.origin_low);
    return mat4x3f(instance.x_axis, instance.y_axis, instance.z_axis, origin);
}
