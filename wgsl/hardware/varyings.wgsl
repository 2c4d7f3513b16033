// What a vertex shader passes to a fragment shader.
//
// A CPU pays for each varying at every vertex, even if the fragment shader never reads it. So those that a pass
// does not need are left out, as common/options.wgsl describes.
// include surface/surface.wgsl

struct Varyings {
    @builtin(position) clip: vec4f,
    // A fragment's `clip.w` is w on Direct3D and 1 / w elsewhere, so w is passed here.
    @location(0) position_and_w: vec4f,
    @location(1) vertex_normal: vec3f,  // if NORMALS
    @location(2) vertex_color: vec4f,  // if VERTEX_COLORS
    @location(3) vertex_uvs: vec4f,  // if UVS
    @location(4) vertex_barycentric: vec3f,  // if UNINDEXED
    @location(15) vertex_local_position: vec3f,  // if LOCAL_POSITIONS
    // WebGPU has no room for both.
    @location(5) light_red_or_tangent: vec4f,  // if VERTEX_SHADER_LIGHTS or TANGENTS
    @location(6) light_green: vec4f,  // if VERTEX_SHADER_LIGHTS
    @location(7) light_blue: vec4f,  // if VERTEX_SHADER_LIGHTS
    @location(8) @interpolate(flat) instance_and_primitive: vec2u,  // if MANY_INSTANCES or UNINDEXED
    // Copies of the uniforms that most fragments need. In a fragment shader a CPU reads a buffer once for each
    // SIMD lane, but a flat varying once for them all.
    @location(9) @interpolate(flat) flat_depth_from_relative: vec4f,  // if ON_CPU
    @location(10) @interpolate(flat) flat_color: vec4f,  // if UNIFORMS_AS_VARYINGS
    @location(11) @interpolate(flat) flat_ambient: vec4f,  // if UNIFORMS_AS_VARYINGS
    @location(12) @interpolate(flat) flat_emissive_and_flags: vec4f,  // if UNIFORMS_AS_VARYINGS
    @location(13) @interpolate(flat) flat_main_light_color: vec3f,  // if UNIFORMS_AS_VARYINGS
    @location(14) @interpolate(flat) flat_to_main_light: vec3f,  // if UNIFORMS_AS_VARYINGS
}

// `numbers` are those of the instance and of the primitive in it.
fn pack_varyings(clip: vec4f, vertex: Vertex, numbers: vec2u, instance: Instance, view: View) -> Varyings {
    let material = material_of(instance);
    let light = transpose(vertex.light);
    var out: Varyings;
    out.clip = clip;
    out.position_and_w = vec4f(vertex.position, clip.w);
    out.vertex_normal = vertex.normal;
    out.vertex_color = vertex.color;
    out.vertex_uvs = vertex.uvs;
    out.vertex_barycentric = vertex.barycentric;
    out.vertex_local_position = vertex.local_position;
    out.light_red_or_tangent = select(light[0], vertex.tangent, TANGENTS);
    out.light_green = light[1];
    out.light_blue = light[2];
    out.instance_and_primitive = numbers;
    out.flat_depth_from_relative = view.depth_from_relative;
    out.flat_color = material.color;
    out.flat_ambient = vec4f(material.ambient, f32(material.ambient_albedo));
    out.flat_emissive_and_flags = vec4f(material.emissive, f32(instance.flags % FIRST_COLOR_ROW));
    out.flat_main_light_color = view.main_light_color;
    out.flat_to_main_light = view.to_main_light;
    return out;
}

// The attributes at the pixel's centre.
fn unpack_vertex(in: Varyings) -> Vertex {
    var vertex: Vertex;
    vertex.position = in.position_and_w.xyz;
    vertex.normal = in.vertex_normal;
    vertex.tangent = in.light_red_or_tangent;
    vertex.color = in.vertex_color;
    vertex.uvs = in.vertex_uvs;
    vertex.barycentric = in.vertex_barycentric;
    vertex.local_position = in.vertex_local_position;
    vertex.light = transpose(mat3x4f(in.light_red_or_tangent, in.light_green, in.light_blue));
    return vertex;
}

fn unpack_view(in: Varyings) -> View {
    var view = views[0];
    view.depth_from_relative = in.flat_depth_from_relative;
    view.main_light_color = in.flat_main_light_color;
    view.to_main_light = in.flat_to_main_light;
    return view;
}

fn unpack_primitive(in: Varyings, view: View) -> Primitive {
    var numbers = vec2u();
    numbers = in.instance_and_primitive;
    var instance = instance_at(numbers.x, view);
    var material = material_of(instance);
    material.color = in.flat_color;
    material.ambient = in.flat_ambient.rgb;
    material.ambient_albedo = u32(in.flat_ambient.a);
    material.emissive = in.flat_emissive_and_flags.rgb;
    instance.flags = u32(in.flat_emissive_and_flags.a);
    return Primitive(instance, material, numbers.y);
}
