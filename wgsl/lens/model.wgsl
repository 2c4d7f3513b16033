// From a direction in the camera's axes to a place in the picture, as Python's camera/distortion.py has it.
//
// A direction is first laid on a plane, in a way that depends on the model. That plane is then distorted, and last
// scaled to pixels.
// include common/options.wgsl
// include common/types.wgsl
// include common/math.wgsl

const OPENCV = 1u;
const FISHEYE = 2u;
const PANORAMA = 3u;

fn on_plane(direction: vec3f) -> vec2f {
    if LENS_MODEL == FISHEYE {
        let off_axis = max(length(direction.xy), 1e-12);
        return direction.xy * (atan2(off_axis, direction.z) / off_axis);
    }
    if LENS_MODEL == PANORAMA {
        let z = select(direction.z, 1e-12, direction.z == 0.0);  // atan2(0, 0) is undefined
        return vec2f(atan2(direction.x, z), atan2(direction.y, length(vec2f(direction.x, z))));
    }
    return direction.xy / direction.z;
}

fn distorted(lens: Lens, p: vec2f) -> vec2f {
    if LENS_MODEL == PANORAMA {
        return p;
    }
    let r2 = dot(p, p);
    let powers = vec4f(r2, r2 * r2, r2 * r2 * r2, r2 * r2 * r2 * r2);
    let radial = p * (1.0 + dot(lens.numerator, powers));
    if LENS_MODEL == FISHEYE {
        return radial;
    }
    let tangential = 2.0 * p.x * p.y * lens.tangential + (r2 + 2.0 * p * p) * lens.tangential.yx;
    return radial / (1.0 + dot(lens.denominator, powers)) + tangential + lens.prism.xz * r2 + lens.prism.yw * powers.y;
}

// The direction may have any length. Pixels have their centres at one half.
fn pixel_of(lens: Lens, direction: vec3f) -> vec2f {
    let p = distorted(lens, on_plane(direction));
    return p * lens.focal + vec2f(p.y * lens.skew, 0.0) + lens.centre;
}

// A picture is cut into at most REGIONS regions each way, and a cone is kept round the rays of each.
const REGIONS = 16;

fn region_size(picture: vec2f) -> vec2i {
    return max((vec2i(picture) + (REGIONS - 1)) / REGIONS, vec2i(16));
}
