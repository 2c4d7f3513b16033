// The axes in which a normal map is given, as glTF has them.
// include surface/vertex.wgsl
// include texture/texture.wgsl

const PLAIN_UVS = Texture(vec4u(), vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0));

// The tangent, along which a texture's u grows; the bitangent, which is up in its image; and `normal`. From
// behind, where `normal_sign` is -1, all three are reversed.
fn tangent_frame(texture: Texture, point: Point, normal: vec3f, normal_sign: f32) -> mat3x3f {
    let image = unpack_image(texture.image);
    let dx = transformed_uv(texture, image, point.dx.uvs, 0.0);
    let dy = transformed_uv(texture, image, point.dy.uvs, 0.0);
    let turn = sign(cross2(dx, dy));
    var along = unit(point.dx.position * dy.y - point.dy.position * dx.y) * turn;
    let upward = unit(point.dx.position * dy.x - point.dy.position * dx.x) * turn;
    var handedness = sign_of(dot(cross(normal, along), upward) * normal_sign >= 0.0);
    if TANGENTS && abs(point.at.tangent.w) > 1e-3 {
        along = point.at.tangent.xyz;
        handedness = sign(point.at.tangent.w);
    }
    let tangent = unit(along - normal * dot(normal, along));
    return mat3x3f(tangent * normal_sign, cross(normal, tangent) * handedness, normal);
}
