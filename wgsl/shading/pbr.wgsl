// glTF's metal and roughness model, with its sheen, under one light. Like Lambert's here, it is times pi.
// include common/options.wgsl
// include common/types.wgsl
// include common/math.wgsl

const LEAST_ROUGHNESS = 0.05;  // a smoother surface would show a light as less than a pixel, or not at all

// pi times GGX's distribution, times the height-correlated visibility of Smith.
fn ggx(roughness: f32, n_dot_h: f32, n_dot_l: f32, n_dot_v: f32) -> f32 {
    let rough = max(roughness, LEAST_ROUGHNESS);
    let a2 = rough * rough * rough * rough;
    let spread = (1.0 - n_dot_h) * (1.0 + n_dot_h) + n_dot_h * n_dot_h * a2;
    let masking = n_dot_l * sqrt(mix(n_dot_v * n_dot_v, 1.0, a2)) + n_dot_v * sqrt(mix(n_dot_l * n_dot_l, 1.0, a2));
    return 0.5 * a2 / (spread * spread * max(masking, 1e-12));
}

// pi times the "Charlie" distribution, times Ashikhmin's visibility.
fn sheen_lobe(roughness: f32, n_dot_h: f32, n_dot_l: f32, n_dot_v: f32) -> f32 {
    let rough = max(roughness, LEAST_ROUGHNESS);
    let sharpness = 1.0 / (rough * rough);
    let distribution = (1.0 + 0.5 * sharpness) * pow(max(1.0 - n_dot_h * n_dot_h, 1e-12), 0.5 * sharpness);
    return distribution / (4.0 * max(n_dot_l + n_dot_v - n_dot_l * n_dot_v, 1e-6));
}

// What a non-metal reflects at a grazing angle: everything, unless it is meant to have no shine at all.
fn grazing_reflectance(finish: Finish) -> f32 {
    return saturate(50.0 * largest(finish.reflectance));
}

// The columns are the diffuse and the specular light.
fn pbr_reflection(finish: Finish, albedo: vec3f, normal: vec3f, to_light: vec3f, to_eye: vec3f) -> mat2x3f {
    let halfway = unit(to_light + to_eye);
    let n_dot_l = saturate(dot(normal, to_light));
    let n_dot_v = abs(dot(normal, to_eye));
    let n_dot_h = saturate(dot(normal, halfway));
    let aslant = 1.0 - saturate(dot(to_eye, halfway));
    let schlick = aslant * aslant * aslant * aslant * aslant;
    let of_non_metal = mix(finish.reflectance, vec3f(grazing_reflectance(finish)), schlick);
    let fresnel = mix(of_non_metal, mix(albedo, vec3f(1.0), schlick), finish.metallic);
    var diffuse = albedo * ((1.0 - largest(of_non_metal)) * (1.0 - finish.metallic) * (1.0 - finish.transmission));
    var specular = fresnel * ggx(finish.roughness, n_dot_h, n_dot_l, n_dot_v);
    if SHEEN {
        diffuse *= finish.base_share;
        specular *= finish.base_share;
        specular += finish.sheen * sheen_lobe(finish.sheen_roughness, n_dot_h, n_dot_l, n_dot_v);
    }
    return mat2x3f(diffuse, specular) * n_dot_l;
}
