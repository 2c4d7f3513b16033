// The ground: a level plane that darkens the background by the share of its light that is blocked.
//
// It lies `scene.ground_depth` below the centre of the occlusion maps. Its table holds the share of ambient light
// that is blocked, over the whole plane: finely near the foot of that centre, and ever more coarsely away from it.
// include shading/lights.wgsl
// include ambient/occlusion.wgsl
// include common/samples.wgsl

// What a picture stores at a pixel that sees nothing else.
fn background_at(pixel: vec2u, view: View) -> vec4f {
    if !GROUND {
        return scene.background;
    }
    let ray = ray_of(pixel, view);
    let height = dot(offset_from_centre(ray[0], view), scene.ground_up) + scene.ground_depth;
    let descent = -dot(ray[1], scene.ground_up);
    // An orthographic ray starts wherever its near plane was fitted, and that may be past the ground.
    let is_seen = descent > 1e-6 && (height > 0.0 || is_orthographic(view));
    let blocked = blocked_on_ground(ray[0] + ray[1] * (height / max(descent, 1e-6)), view);
    return beneath_layers(scene.background, vec3f(), select(1.0, 1.0 - scene.ground_opacity * blocked, is_seen));
}

// The relative origin and the direction of a pixel's ray.
fn ray_of(pixel: vec2u, view: View) -> mat2x3f {
    let rows = transpose(view.clip_from_relative);
    if BENDS {
        let ray = ray_at(view, vec2i(pixel));
        return mat2x3f(vec3f(), (rows * vec4f(ray.xy, 0.0, ray.z)).xyz * sign(ray.w));
    }
    // The ray is where two planes meet: those on which x / w and y / w are the pixel's.
    let ndc = (vec2f(pixel) + 0.5) / view.size * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0);
    let across = rows[0] - ndc.x * rows[3];
    let upward = rows[1] - ndc.y * rows[3];
    let line = cross(across.xyz, upward.xyz);
    let direction = unit(line);
    let origin = (across.w * cross(direction, upward.xyz) + upward.w * cross(across.xyz, direction)) / dot(line, direction);
    return mat2x3f(origin, direction * sign(dot(direction, view.depth_from_relative.xyz)));
}

fn blocked_on_ground(position: vec3f, view: View) -> f32 {
    var of_ambient = 0.0;
    if GROUND_OCCLUSION {
        let offset = offset_from_centre(position, view);
        of_ambient = ground_table_at(vec2f(dot(offset, scene.ground_x), dot(offset, scene.ground_z))).x;
    }
    if !GROUND_LIGHTS {
        return of_ambient;
    }
    let receiver = ShadowReceiver(position, scene.ground_up, scene.ground_up, 0.0, 0.0);
    var white: Material;
    white.model = MODEL_LAMBERT;
    shadowed_light = 0.0;
    let arriving = dot(reflect_lights(white, vec3f(1.0), position, scene.ground_up, receiver, view).diffuse, LUMINANCE);
    let unblocked = scene.ground_ambient + arriving + shadowed_light;
    return saturate((scene.ground_ambient * of_ambient + shadowed_light) / max(unblocked, 1e-30));
}
