// A scene's own formulas take the place of this file, with functions like these to pick one.
// include shading/formula_inputs.wgsl

fn custom_lighting(call: FormulaCall, n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> vec3f {
    return albedo;
}

fn custom_surface(call: FormulaCall, in: SurfaceInput, given: SurfaceOutput) -> SurfaceOutput {
    return given;
}
