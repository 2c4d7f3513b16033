// What a surface reflects of the ambient light.
// include surface/surface.wgsl
// include shading/pbr.wgsl
// include ambient/baked.wgsl

// For glTF's model, `material.finish` is the surface's.
fn reflect_ambient(primitive: Primitive, material: Material, surface: Surface, view: View) -> vec3f {
    var light = material.ambient;
    if SKY {
        light *= sky_about(surface.normal);
    }
    var reflected = light * select(vec3f(1.0), surface.albedo.rgb, material.ambient_albedo != 0u);
    if PBR && material.model == MODEL_PBR {
        reflected = pbr_ambient(material, surface, light, unit(view.eye - surface.position));
    }
    if HAS_OCCLUSION_TEXTURE {
        reflected *= surface.unoccluded;
    }
    if OCCLUSION && BAKED_OCCLUSION && HAS_FACES && is_face(primitive) {
        reflected *= baked_ambient(
            primitive.instance, primitive.index, surface.barycentric, surface.is_front, surface.normal_sign,
        );
    }
    if OCCLUSION && BAKED_OCCLUSION && HAS_BEADS && is_among(primitive.instance, BEADS) {
        reflected *= baked_on_bead(primitive.instance, primitive.index, surface.smooth_normal);
    }
    if OCCLUSION && !BAKED_OCCLUSION && is_among(primitive.instance, FACES | BEADS) {
        let offset = offset_from_centre(surface.position, view);
        reflected *= unblocked_at(offset, surface.smooth_normal).shares[0];
    }
    return reflected;
}

// The share of even light that GGX's lobe reflects. What its facets hide from each other is scattered again, as
// Fdez-Aguera (2019) has it, so that a white metal loses nothing.
fn specular_albedo(head_on: vec3f, grazing: f32, response: vec3f) -> vec3f {
    let mean_fresnel = mix(head_on, vec3f(grazing), 1.0 / 21.0);
    return (head_on * response.x + grazing * response.y) / (1.0 - mean_fresnel * (1.0 - response.x - response.y));
}

fn facing(surface: Surface, to_eye: vec3f) -> f32 {
    return min(abs(dot(surface.normal, to_eye)), 1.0);
}

// The share of light that gets under a non-metal's surface, to be scattered or to pass through.
fn entering_share(finish: Finish, response: vec3f) -> f32 {
    let mirrored = specular_albedo(finish.reflectance, grazing_reflectance(finish), response);
    return (1.0 - finish.metallic) * (1.0 - largest(mirrored));
}

// The finish at a surface, with its `base_share`.
fn finish_under_sheen(surface: Surface, to_eye: vec3f) -> Finish {
    var finish = surface.finish;
    finish.base_share = 1.0;
    if SHEEN {
        finish.base_share -= largest(finish.sheen) * lobe_response(facing(surface, to_eye), finish.sheen_roughness).z;
    }
    return finish;
}

// The ambient light that a lobe gathers from a direction.
fn surroundings(material: Material, direction: vec3f, roughness: f32) -> vec3f {
    if SKY {
        return material.ambient * sky_reflected(direction, roughness);
    }
    if KEY_REFLECTIONS {
        // The key light itself lights what is rough, so more of the studio would burn a metal out and haze the rest.
        let brightness = 0.9 - material.finish.roughness * mix(0.75, 0.35, material.finish.metallic);
        return material.ambient + brightness * sky_reflected(direction, roughness);
    }
    return material.ambient;
}

// `light` is the cosine-weighted mean about the normal.
fn pbr_ambient(material: Material, surface: Surface, light: vec3f, to_eye: vec3f) -> vec3f {
    let finish = material.finish;
    let albedo = surface.albedo.rgb;
    let response = lobe_response(facing(surface, to_eye), finish.roughness);
    let of_non_metal = specular_albedo(finish.reflectance, grazing_reflectance(finish), response);
    let specular = mix(of_non_metal, specular_albedo(saturate(albedo), 1.0, response), finish.metallic);
    // A rough lobe leans from the mirror's direction toward the normal (Lagarde and de Rousiers, 2014).
    let smoothness = 1.0 - finish.roughness * finish.roughness;
    let lobe = mix(surface.normal, reflect(-to_eye, surface.normal), smoothness * (sqrt(smoothness) + 1.0 - smoothness));
    var reflected = specular * surroundings(material, lobe, finish.roughness)
        + albedo * light * (entering_share(finish, response) * (1.0 - finish.transmission));
    if SHEEN {
        let of_sheen = finish.sheen * lobe_response(facing(surface, to_eye), finish.sheen_roughness).z;
        reflected = reflected * finish.base_share + of_sheen * surroundings(material, surface.normal, 1.0);
    }
    return reflected;
}

// The share of what lies behind a surface that shows through it, where its alpha is 1.
fn transmitted_share(surface: Surface, view: View) -> vec3f {
    let to_eye = unit(view.eye - surface.position);
    let finish = finish_under_sheen(surface, to_eye);
    let entering = entering_share(finish, lobe_response(facing(surface, to_eye), finish.roughness));
    return surface.albedo.rgb * finish.transmission_color * (finish.transmission * entering * finish.base_share);
}
