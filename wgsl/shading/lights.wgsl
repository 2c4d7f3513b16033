// What arrives at a point from each light, and the sum of what the point reflects.
// include shading/reflection.wgsl
// include shading/shadow.wgsl

// The luminance that shadows have kept from a white Lambert surface, which the ground needs to know.
var<private> shadowed_light: f32;

// The sum over lights of colour * falloff * shadow * reflect_light, at a relative position.
fn reflect_lights(
    material: Material, albedo: vec3f, position: vec3f, normal: vec3f, receiver: ShadowReceiver, view: View,
) -> Reflected {
    let to_eye = unit(view.eye - position);
    var sum = Reflected();
    if MAIN_LIGHT {
        let reflected = reflect_light(material, albedo, normal, view.to_main_light, to_eye);
        sum = add_light(sum, reflected, view.main_light_color);
    }
    if LIGHT_LIST {
        let anchored = position + view.anchored_origin;
        let slabs = slabs_holding(anchored);
        for (var word = 0u; word < scene.slab_words; word++) {
            var in_reach = slab_lights[slabs.x + word] & slab_lights[slabs.y + word] & slab_lights[slabs.z + word];
            loop {
                if in_reach == 0u {
                    break;
                }
                let row = view.index * scene.lights_per_view + 32u * word + firstTrailingBit(in_reach);
                let light = lights[row];
                var incident = incident_light(light, anchored);
                var fade = 1.0;
                if SHADOWS && light.shadow.maps != 0u && incident.strength > 0.0 {
                    let visibility = shadow_visibility(row, view, receiver, incident.to_light);
                    let unshadowed = dot(lambert(light.color, normal, incident.to_light), LUMINANCE) * incident.strength;
                    shadowed_light += unshadowed * (1.0 - visibility);
                    incident.strength *= visibility;
                    fade = terminator_fade(receiver, incident.to_light);
                }
                if incident.strength > 0.0 {
                    var reflected = reflect_light(material, albedo, normal, incident.to_light, to_eye);
                    if SHADOWS && (HALF_LAMBERT || CUSTOM_LIGHTING || SPECULAR) {
                        let plain = min(reflected.diffuse, lambert(albedo, normal, incident.to_light));
                        reflected = Reflected(mix(plain, reflected.diffuse, fade), fade * reflected.specular);
                    }
                    sum = add_light(sum, reflected, light.color * incident.strength);
                }
                continuing {
                    in_reach &= in_reach - 1u;
                    break if in_reach == 0u;
                }
            }
        }
    }
    return sum;
}

// To skip the lights that are out of range, space is cut into slabs along each axis. A slab has a bit for each
// light, in `scene.slab_words` words, that is set if the light reaches into it.
const SLABS = 32u;

@group(0) @binding(10) var<storage> slab_lights: array<u32>;

// The first word of each of the three slabs that an anchored position lies in.
fn slabs_holding(position: vec3f) -> vec3u {
    let slab = vec3u(clamp((position - scene.slab_origin) * scene.slab_scale, vec3f(), vec3f(f32(SLABS - 1u))));
    return (slab + vec3u(0u, 1u, 2u) * SLABS) * scene.slab_words;
}

struct IncidentLight {
    to_light: vec3f,
    strength: f32,
}

// A lamp falls off as 1 / distance^2, or if it has a range, as Unity's do. docs/lighting.md has the curves.
fn incident_light(light: Light, position: vec3f) -> IncidentLight {
    if light.directional != 0u {
        return IncidentLight(-light.direction, 1.0);
    }
    let offset = light.position - position;
    let l = unit(offset);
    let distance_squared = dot(offset, offset);
    let q = distance_squared * light.inverse_range_squared;
    let ranged = saturate((1.0 - q) / 0.36) / (1.0 + 25.0 * q);
    var strength = select(1.0 / max(distance_squared, 1e-30), ranged, light.inverse_range_squared > 0.0);
    if light.cone_tangent > 0.0 {
        let r = length(cross(l, light.direction)) / max(-dot(l, light.direction) * light.cone_tangent, 1e-30);
        strength *= 1.0 - smoothstep(0.66, 0.99, min(r, 1.0));
    }
    return IncidentLight(l, strength);
}
