// A scene's own lighting formulas take the place of this file, with a function like this to pick one.

fn custom_lighting(formula: u32, n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> vec3f {
    return albedo;
}
