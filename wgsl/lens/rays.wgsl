// The kernels that fill the tables of new lenses, each of which has a layer in both.
//
// The table of rays has a texel for each pixel, and for one more row and column. It holds the ray through the pixel's
// centre, and then that ray's length, or 0 if no ray gets there. An OPENCV ray is one deep, and any other one long.
// The table of cones has a texel for each region: a unit direction, and how far from it the region's unit rays lie.
// include lens/model.wgsl

const MOST_STEPS = 48;

@group(0) @binding(0) var<uniform> new_lenses: array<NewLens, MOST_LENSES>;
@group(0) @binding(1) var ray_table: texture_storage_2d_array<rgba32float, write>;
@group(0) @binding(2) var cone_table: texture_storage_2d_array<rgba32float, write>;

// WGSL allows its own sine and cosine an error of 2^-11, which is a good part of a pixel.
fn sine_and_cosine(angle: f32) -> vec2f {
    let x = angle / 4.0;
    let q = x * x;
    let sine = x * (1.0 - q / 6.0 * (1.0 - q / 20.0 * (1.0 - q / 42.0 * (1.0 - q / 72.0))));
    let cosine = 1.0 - q / 2.0 * (1.0 - q / 12.0 * (1.0 - q / 30.0 * (1.0 - q / 56.0 * (1.0 - q / 90.0))));
    let half = vec2f(2.0 * sine * cosine, 1.0 - 2.0 * sine * sine);
    return vec2f(2.0 * half.x * half.y, (half.y - half.x) * (half.y + half.x));
}

// The inverse of `on_plane`.
fn off_plane(p: vec2f) -> vec3f {
    if LENS_MODEL == FISHEYE {
        let angle = max(length(p), 1e-12);
        let turn = sine_and_cosine(angle);
        return vec3f(p * (turn.x / angle), turn.y);
    }
    if LENS_MODEL == PANORAMA {
        let longitude = sine_and_cosine(p.x);
        let latitude = sine_and_cosine(p.y);
        return vec3f(longitude.x * latitude.y, latitude.x, longitude.y * latitude.y);
    }
    return vec3f(p, 1.0);
}

fn within_field(lens: Lens, p: vec2f) -> vec2f {
    return p * min(lens.widest_radius / max(length(p), 1e-12), 1.0);
}

// The inverse of `distorted`, and then how far that misses. Newton's steps are shortened until they come closer, and
// never leave the field. So where there is no answer, they end at its rim.
fn undistorted(lens: Lens, wanted: vec2f) -> vec3f {
    if LENS_MODEL == PANORAMA {
        return vec3f(wanted, 0.0);
    }
    var p = within_field(lens, wanted / 0.9) * 0.9;
    var miss = distorted(lens, p) - wanted;
    var share = 1.0;
    for (var step = 0; step < MOST_STEPS && length(miss) > 1e-7 * length(wanted) && share > 1e-3; step++) {
        let h = 1e-3 * max(length(p), 1e-2);
        let dx = distorted(lens, p + vec2f(h, 0.0)) - distorted(lens, p - vec2f(h, 0.0));
        let dy = distorted(lens, p + vec2f(0.0, h)) - distorted(lens, p - vec2f(0.0, h));
        let newton = vec2f(cross2(miss, dy), cross2(dx, miss)) * (2.0 * h / max(cross2(dx, dy), 1e-4 * h * h));
        let next = within_field(lens, p - share * newton);
        let next_miss = distorted(lens, next) - wanted;
        if length(next_miss) < length(miss) {
            p = next;
            miss = next_miss;
            share = min(2.0 * share, 1.0);
        } else {
            // A miss this small is rounding, which shorter steps would not mend.
            share *= select(0.25, 0.0, length(miss) < 2e-6 * length(wanted));
        }
    }
    return vec3f(p, length(miss) / max(length(wanted), 1e-12));
}

fn ray_through(lens: Lens, place: vec2f) -> vec4f {
    let y = (place.y - lens.centre.y) / lens.focal.y;
    let found = undistorted(lens, vec2f((place.x - lens.centre.x - lens.skew * y) / lens.focal.x, y));
    let ray = off_plane(found.xy);
    // Within the field, a miss is rounding, of which a rational lens may have much.
    let is_at_rim = length(found.xy) > 0.999999 * lens.widest_radius;
    return vec4f(ray, select(0.0, length(ray), found.z < select(1e-4, 5e-7, is_at_rim)));
}

@compute @workgroup_size(8, 8)
fn fill_rays(@builtin(global_invocation_id) invocation: vec3u) {
    let each = new_lenses[invocation.z];
    if all(vec2f(invocation.xy) <= each.lens.size) {
        textureStore(ray_table, invocation.xy, each.layer, ray_through(each.lens, vec2f(invocation.xy) + 0.5));
    }
}

var<workgroup> lattice: array<vec3f, 64>;

// A workgroup finds eight by eight rays over its region. The others lie within a step of those.
@compute @workgroup_size(8, 8)
fn fill_cones(@builtin(workgroup_id) region: vec3u, @builtin(local_invocation_index) lane: u32) {
    let each = new_lenses[region.z];
    let corner = vec2f(region.xy) + vec2f(f32(lane % 8u), f32(lane / 8u)) / 7.0;
    let place = min(corner * vec2f(region_size(each.lens.size)), each.lens.size);
    lattice[lane] = unit(ray_through(each.lens, place).xyz);
    workgroupBarrier();
    if lane == 0u {
        let middle = unit(lattice[27] + lattice[36]);
        var farthest = 0.0;
        var step = 0.0;
        for (var nth = 0u; nth < 64u; nth++) {
            let ray = lattice[nth];
            farthest = max(farthest, distance(ray, middle));
            step = max(step, max(distance(ray, lattice[nth ^ 1u]), distance(ray, lattice[nth ^ 8u])));
        }
        textureStore(cone_table, region.xy, each.layer, vec4f(middle, farthest + 0.5 * step));
    }
}
