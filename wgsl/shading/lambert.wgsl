// Lambert's law, as Unity's ForwardBase diffuse shaders have it:
//
//     colour = A * K + C * K * max(n . l, 0)
//
// K is the surface's albedo, A the ambient light, and C the colour of a light. n is the unit normal, and l the
// unit vector toward the light.

// K * max(n . l, 0)
fn lambert(albedo: vec3f, normal: vec3f, to_light: vec3f) -> vec3f {
    return albedo * max(dot(normal, to_light), 0.0);
}

// K * (0.5 n . l + 0.5), which carries light round to the far side.
fn half_lambert(albedo: vec3f, normal: vec3f, to_light: vec3f) -> vec3f {
    return albedo * (0.5 * dot(normal, to_light) + 0.5);
}

// To follow a pixel here from the start, read the first function of each of these:
//
//     hardware/forward.wgsl     the vertex shader, and the fragment shader below it, which calls `shade`
//     shading/shade.wgsl        `shade` adds `reflect_ambient`, which is A * K, to what the surface reflects of the lights
//     shading/lights.wgsl       `reflect_lights` sums C * `reflect_light` over the lights
//     shading/reflection.wgsl   `reflect_light` calls `lambert`
