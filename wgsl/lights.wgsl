// What arrives at a point from each light, and the sum of what it reflects.
// include lighting.wgsl
// include shadow.wgsl

// Space is cut into slabs along each axis, and each slab has a bit for every light that reaches it.
const SLABS = 32u;

@group(0) @binding(10) var<storage> slab_lights: array<u32>;

struct Arriving {
    to_light: vec3f,
    strength: f32,
}

fn arriving(light: Light, position: vec3f) -> Arriving {
    if light.directional != 0u {
        return Arriving(-light.direction, 1.0);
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
    return Arriving(l, strength);
}

fn with_light(sum: Reflected, light: Reflected, color: vec3f) -> Reflected {
    return Reflected(sum.diffuse + color * light.diffuse, sum.specular + color * light.specular);
}

// The sum over lights of C * falloff * shadow * reflected, at a relative position.
fn all_reflected(
    material: Material, view: View, position: vec3f, n: vec3f, albedo: vec3f, receiver: Receiver, shadows: bool,
) -> Reflected {
    let v = unit(view.eye - position);
    var sum = Reflected();
    if MAIN_LIGHT {
        sum = with_light(sum, reflected(material, n, view.to_main_light, v, albedo), view.main_light);
    }
    if LIGHT_LIST {
        let anchored = position + view.anchored_origin;
        let slab = vec3u(clamp((anchored - scene.slab_origin) * scene.slab_scale, vec3f(), vec3f(f32(SLABS - 1u))));
        let rows = (slab + vec3u(0u, 1u, 2u) * SLABS) * scene.light_words;
        for (var word = 0u; word < scene.light_words; word++) {
            var near = slab_lights[rows.x + word] & slab_lights[rows.y + word] & slab_lights[rows.z + word];
            loop {
                if near == 0u {
                    break;
                }
                let light = lights[32u * word + firstTrailingBit(near)];
                var arrives = arriving(light, anchored);
                var beyond_lambert = 1.0;
                if shadows && light.shadow.maps != 0u && arrives.strength > 0.0 {
                    arrives.strength *= light_let_through(light.shadow, view, receiver, arrives.to_light);
                    beyond_lambert = before_terminator(receiver, arrives.to_light);
                }
                if arrives.strength > 0.0 {
                    var reflects = reflected(material, n, arrives.to_light, v, albedo);
                    if shadows && (HALF_LAMBERT || CUSTOM_LIGHTING || SPECULAR) {
                        let plain = min(reflects.diffuse, albedo * max(dot(n, arrives.to_light), 0.0));
                        let diffuse = mix(plain, reflects.diffuse, beyond_lambert);
                        reflects = Reflected(diffuse, beyond_lambert * reflects.specular);
                    }
                    sum = with_light(sum, reflects, light.color * arrives.strength);
                }
                continuing {
                    near &= near - 1u;
                    break if near == 0u;
                }
            }
        }
    }
    return sum;
}
