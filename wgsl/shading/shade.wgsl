// The colour of a surface, whichever rasteriser found it.
// include shading/ambient.wgsl
// include shading/lights.wgsl

const MAY_BE_LIT = HAS_FACES || HAS_BEADS || (HAS_SQUARES && LIT_SQUARES);

// ambient + emission + diffuse + specular, in the scene's colour space, with albedo's alpha.
fn shade(primitive: Primitive, seen: Surface, view: View) -> vec4f {
    var surface = seen;
    var material = primitive.material;
    let albedo = surface.albedo.rgb;
    let is_square = is_among(primitive.instance, SQUARES);
    // Unlike a surface, glTF's points and lines glow even where they are unlit.
    var color = albedo + surface.emission * f32(is_among(primitive.instance, SQUARES | BANDS));
    if LIGHTING && MAY_BE_LIT && !(UNLIT_MATERIALS && material.model == MODEL_UNLIT) && !is_among(primitive.instance, BANDS) {
        surface.normal = select(surface.normal, surface.smooth_normal, LIT_SQUARES && is_square);
        if PBR {
            material.finish = finish_under_sheen(surface, unit(view.eye - surface.position));
        }
        var light: Reflected;
        if PER_VERTEX && HAS_FACES && material.per_vertex != 0u && is_face(primitive) {
            light = interpolate_vertex_lighting(primitive, surface, view);
            light.diffuse *= surface.texture_color;
        } else {
            let receiver = receiver_of(material, surface);
            light = reflect_lights(material, albedo, surface.position, surface.normal, receiver, view);
        }
        color = reflect_ambient(primitive, material, surface, view) + surface.emission + light.diffuse + light.specular;
    }
    return with_wireframe(vec4f(color, surface.albedo.a), primitive, surface);
}

fn light_vertex(material: Material, vertex: Vertex, normal: vec3f, receiver: ShadowReceiver, view: View) -> Reflected {
    return reflect_lights(material, material.color.rgb * vertex.color.rgb, vertex.position, normal, receiver, view);
}

// For a vertex shader, which cannot know the side that will be seen. It returns what Vertex.light holds.
fn light_both_sides(vertex: Vertex, instance: Instance, view: View) -> mat4x3f {
    let material = material_of(instance);
    let front = light_vertex(material, vertex, vertex.normal, ShadowReceiver(), view);
    var back = Reflected();
    if !has_flag(instance, CULL_BACK) || (OPPOSED_NORMALS && material.two_sided != 0u) {
        back = light_vertex(material, vertex, -vertex.normal, ShadowReceiver(), view);
    }
    return mat4x3f(front.diffuse, front.specular, back.diffuse, back.specular);
}

fn interpolate_vertex_lighting(primitive: Primitive, surface: Surface, view: View) -> Reflected {
    if VERTEX_SHADER_LIGHTS {
        let light = surface.vertex_light;
        let is_front = surface.normal_sign > 0.0;
        return Reflected(select(light[2], light[0], is_front), select(light[3], light[1], is_front));
    }
    // The compute rasteriser has no vertex shader, and none knows a pixel's shadow or a flat face's normal.
    // So the three vertices are lit here, each with this pixel's shadows.
    let vertex_indices = triangle_indices(primitive.instance, primitive.index);
    let receiver = receiver_of(primitive.material, surface);
    var sum = Reflected();
    for (var k = 0; k < 3; k++) {
        let vertex = vertex_at(vertex_indices[k], primitive.instance, view);
        let normal = shading_normal(primitive.material, vertex.normal, surface.normal_sign, surface.face_normal);
        let light = light_vertex(primitive.material, vertex, normal, receiver, view);
        sum = add_light(sum, light, vec3f(surface.barycentric[k]));
    }
    return sum;
}

fn receiver_of(material: Material, surface: Surface) -> ShadowReceiver {
    let turn_across_picture = surface.normal_change * image_size.y;
    let curved = select(saturate(16.0 * turn_across_picture), 0.0, is_flat_shaded(material));
    // A nearly flat surface has a vast radius, and must not be lifted out of other things' shadows.
    let radius = curved * surface.position_change / max(surface.normal_change, 2.0 / image_size.y);
    return ShadowReceiver(surface.position, surface.face_normal, surface.smooth_normal, curved, radius);
}

// Lay the wireframe over a colour. Both have straight alpha, but only a blended surface's counts.
fn with_wireframe(color: vec4f, primitive: Primitive, surface: Surface) -> vec4f {
    if !(WIREFRAME && is_face(primitive)) {
        return color;
    }
    let material = primitive.material;
    let wire_alpha = material.wire_color.a * surface.wire_coverage;
    let beneath = select(1.0, color.a, BLENDED);
    let wire_share = wire_alpha / max(mix(beneath, 1.0, wire_alpha), 1e-30);
    return vec4f(mix(saturate(color.rgb), material.wire_color.rgb, wire_share), mix(color.a, 1.0, wire_alpha));
}
