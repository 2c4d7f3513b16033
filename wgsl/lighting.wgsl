// What a surface reflects of one light. Both rasterisers call this, per vertex or per pixel.
// include types.wgsl
// include math.wgsl
// include formulas.wgsl

// The two terms stay apart because a texture tints only the first.
struct Reflected {
    diffuse: vec3f,
    specular: vec3f,
}

// albedo * d and specular * s, for unit vectors n (normal), l (to the light) and v (to the eye).
fn reflected(material: Material, n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> Reflected {
    let cosine = dot(n, l);
    let d = select(max(cosine, 0.0), 0.5 * cosine + 0.5, HALF_LAMBERT && material.model == MODEL_HALF_LAMBERT);
    var light = Reflected(albedo * d, vec3f());
    if CUSTOM_LIGHTING && material.model >= MODEL_CUSTOM {
        light.diffuse = custom_lighting(material.model - MODEL_CUSTOM, n, l, v, albedo);
    }
    if SPECULAR {
        let highlight = select(dot(n, unit(l + v)), dot(reflect(-l, n), v), material.phong != 0u);
        // WGSL leaves pow(0, gloss) undefined.
        let s = select(0.0, pow(max(highlight, 1e-30), material.gloss), highlight > 0.0 || material.gloss == 0.0);
        light.specular = material.specular * s;
    }
    return light;
}
