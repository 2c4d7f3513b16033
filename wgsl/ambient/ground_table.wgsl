// The kernels that fill the ground's table. The lights that stand for the sky each cast a hard shadow. So
// the sum is then blurred, as widely as a light's patch of sky would blur it at the distance of what casts it.
// include ambient/occlusion.wgsl

const GROUND_TEXELS = 192u;
const BLUR_TAPS = 32;
const PATCH_RADIUS = 3.0;  // over the root of the number of axes: about the angle from one light to the next

@group(1) @binding(0) var written: texture_storage_2d<rgba16float, write>;

// The inverse of what `ground_table_at` does to a place.
fn ground_place_of(texel: vec2u) -> vec2f {
    let centred = (vec2f(texel) + 0.5) * (2.0 / f32(GROUND_TEXELS)) - 1.0;
    return scene.ground_scale * centred / (1.0 - abs(centred));
}

// Writes the share that is blocked, and the geometric mean of the distances to what blocks it, in `ground_scale`s.
@compute @workgroup_size(8, 8)
fn cast_shadows(@builtin(global_invocation_id) texel: vec3u) {
    load_uniforms();
    let place = ground_place_of(texel.xy);
    let offset = mat3x3f(scene.ground_x, scene.ground_z, scene.ground_up) * vec3f(place, -scene.ground_depth);
    let height_scale = 2.0 * scene.occlusion_reach / scene.ground_scale;
    var total = 1e-6;
    var blocked = 0.0;
    var logarithms = 0.0;
    for (var axis = 0u; axis < scene.occlusion_axis_count; axis++) {
        let line = sightline_along(axis, axis_words(axis), offset, scene.ground_up, 1.0);
        let light = dot(line.light, LUMINANCE);
        let stopped = select(light, 0.0, line.is_open);
        // The axis's other map has the surface that is nearest to the ground.
        let distance = (1.0 - height_at(line.texel, line.map ^ 1u) - line.height) * height_scale;
        total += light;
        blocked += stopped;
        logarithms += stopped * log2(max(distance, 0.01));
    }
    // Beyond all shadows, the distance is about that to the middle.
    let prior = 1e-3 * total;
    let distance = exp2((logarithms + prior * log2(max(length(offset) / scene.ground_scale, 0.01))) / (blocked + prior));
    textureStore(written, texel.xy, vec4f(blocked / total, distance, 0.0, 0.0));
}

// What `cast_shadows` wrote is bound as the ground's table here.
@compute @workgroup_size(8, 8)
fn soften(@builtin(global_invocation_id) texel: vec3u) {
    load_uniforms();
    let place = ground_place_of(texel.xy);
    let own = ground_table_at(place);
    let radius = PATCH_RADIUS * inverseSqrt(f32(scene.occlusion_axis_count)) * own.y * scene.ground_scale;
    var direction = vec2f(1.0, 0.0);
    var sum = 0.1 * vec2f(own.x, 1.0);
    for (var tap = 0; tap < BLUR_TAPS; tap++) {
        let area = (f32(tap) + 0.5) / f32(BLUR_TAPS);
        let tapped = ground_table_at(place + direction * (radius * sqrt(area)));
        // A sharp shadow, as under a mat, must not spread to the open ground that is blurred widely.
        let reaches = saturate(3.0 * tapped.y / own.y - sqrt(area));
        sum += (1.0 - area) * reaches * vec2f(tapped.x, 1.0);
        direction = mat2x2f(-0.7373689, 0.6754903, -0.6754903, -0.7373689) * direction;  // the golden angle
    }
    textureStore(written, texel.xy, vec4f(sum.x / sum.y));
}
