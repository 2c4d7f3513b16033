// The hardware rasteriser draws the ground as one triangle over the picture, behind everything else.
// include ambient/ground.wgsl
// include common/loop_check.wgsl
// include shading/shade.wgsl
// include hardware/cover.wgsl

@fragment
fn ground(@builtin(position) position: vec4f) -> @location(0) vec4f {
    load_uniforms();
    return background_at(vec2u(position.xy), views[0]);
}
