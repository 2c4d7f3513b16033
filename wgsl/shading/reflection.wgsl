// What a surface reflects of one white light, by its material's lighting model.
// include shading/lambert.wgsl
// include shading/pbr.wgsl
// include shading/formulas.wgsl

// The two terms stay apart because a texture tints only the first.
struct Reflected {
    diffuse: vec3f,
    specular: vec3f,
}

// The three directions are unit vectors.
fn reflect_light(material: Material, albedo: vec3f, normal: vec3f, to_light: vec3f, to_eye: vec3f) -> Reflected {
    var light = Reflected(lambert(albedo, normal, to_light), vec3f());
    if HALF_LAMBERT && material.model == MODEL_HALF_LAMBERT {
        light.diffuse = half_lambert(albedo, normal, to_light);
    }
    if CUSTOM_LIGHTING && material.model == MODEL_CUSTOM {
        light.diffuse = custom_lighting(material.lighting_call, normal, to_light, to_eye, albedo);
    }
    if SPECULAR {
        light.specular = material.specular * highlight(material, normal, to_light, to_eye);
    }
    if PBR && material.model == MODEL_PBR {
        let terms = pbr_reflection(material.finish, albedo, normal, to_light, to_eye);
        light = Reflected(terms[0], terms[1]);
    }
    return light;
}

// Blinn-Phong's max(n . h, 0) ^ gloss, or Phong's max(r . v, 0) ^ gloss.
fn highlight(material: Material, normal: vec3f, to_light: vec3f, to_eye: vec3f) -> f32 {
    let blinn = dot(normal, unit(to_light + to_eye));
    let cosine = select(blinn, dot(reflect(-to_light, normal), to_eye), material.phong != 0u);
    // WGSL leaves pow(0, gloss) undefined.
    return select(0.0, pow(max(cosine, 1e-30), material.gloss), cosine > 0.0 || material.gloss == 0.0);
}

// sum + color * light
fn add_light(sum: Reflected, light: Reflected, color: vec3f) -> Reflected {
    return Reflected(sum.diffuse + color * light.diffuse, sum.specular + color * light.specular);
}
