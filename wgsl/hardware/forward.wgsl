// The vertex and fragment shaders that draw triangles on the hardware rasteriser. They need only core WebGPU.
// include hardware/clip_space.wgsl
// include hardware/fragment.wgsl
// include shading/shade.wgsl
// include shading/outputs.wgsl
// include common/loop_check.wgsl

@vertex
fn triangle_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> Varyings {
    load_uniforms();
    let view = views[0];
    let instance = instance_at(instance_index, view);
    var index = number;
    if UNINDEXED {
        index = indices[instance.first_index + number];
    }
    var vertex = vertex_at(index, instance, view);
    vertex.barycentric = vec3f(vec3u(number % 3u) == vec3u(0u, 1u, 2u));
    if VERTEX_SHADER_LIGHTS {
        vertex.light = light_both_sides(vertex, instance, view);
    }
    let clip = off_pixel_centres(clip_position(vertex, view), view);
    return pack_varyings(unless_hidden(clip, instance), vertex, vec2u(instance_index, number / 3u), instance, view);
}

// Draws any outputs, with one sample at each pixel's centre.
@fragment
fn single_sample(in: Varyings, @builtin(front_facing) front_facing: bool) -> Targets {
    return targets_at(fragment_of(in, front_facing, 1u));
}

fn targets_at(fragment: Fragment) -> Targets {
    let surface = surface_at(fragment.primitive, fragment.point, fragment.view);
    var color = vec4f();
    if WRITES_COLOR {
        color = opaque_pixel(shade(fragment.primitive, surface, fragment.view));
        report_cut_loops();
    }
    if (CUTOUT || CULL_IN_SHADER) && fragment.coverage == 0u {
        discard;
    }
    return targets_of(outputs_at(surface, color));
}

// Draws colour alone, into four samples a pixel.
@fragment
fn multisample(
    in: Varyings, @builtin(front_facing) front_facing: bool, @builtin(sample_mask) covered: u32,
) -> @location(0) vec4f {
    return opaque_pixel(shade_fragment(fragment_of(in, front_facing, covered)));
}

struct ColorAndCoverage {
    @location(0) color: vec4f,
    @builtin(sample_mask) coverage: u32,
}

// The same with holes. It is a shader of its own because writing the sample mask turns early depth tests off.
@fragment
fn multisample_cutout(
    in: Varyings, @builtin(front_facing) front_facing: bool, @builtin(sample_mask) covered: u32,
) -> ColorAndCoverage {
    let fragment = fragment_of(in, front_facing, covered);
    return ColorAndCoverage(opaque_pixel(shade_fragment(fragment)), fragment.coverage);
}

fn shade_fragment(fragment: Fragment) -> vec4f {
    let surface = surface_at(fragment.primitive, fragment.point, fragment.view);
    let color = shade(fragment.primitive, surface, fragment.view);
    report_cut_loops();
    return color;
}

// A render target for each slot. What goes to a slot that has none is dropped.
struct Targets {
    @location(0) slot0: Target0,
    @location(1) slot1: Target1,
    @location(2) slot2: Target2,
    @location(3) slot3: Target3,
    @location(4) slot4: Target4,
    @location(5) slot5: Target5,
    @location(6) slot6: Target6,
    @location(7) slot7: Target7,
    @builtin(frag_depth) found_depth: f32,  // if WRITES_DEPTH
}

fn targets_of(bits: Outputs) -> Targets {
    return Targets(
        bitcast<Target0>(bits[0]), bitcast<Target1>(bits[1]), bitcast<Target2>(bits[2]), bitcast<Target3>(bits[3]),
        bitcast<Target4>(bits[4]), bitcast<Target5>(bits[5]), bitcast<Target6>(bits[6]), bitcast<Target7>(bits[7]),
        0.0,  // if WRITES_DEPTH
    );
}
