// Beads, and triangles and lines behind a lens. Hardware draws only straight edges, so it is given a box round each,
// and the fragment shader finds what the pixel's ray meets.
// include hardware/points_and_lines.wgsl
// include surface/barycentric.wgsl

struct BoxVaryings {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) instance_and_primitive: vec2u,
    @location(1) @interpolate(flat) first_side: vec4f,
    @location(2) @interpolate(flat) second_side: vec4f,
    @location(3) @interpolate(flat) third_side: vec4f,
    @location(4) @interpolate(flat) depth_key: vec4f,
    @location(5) @interpolate(flat) outline: vec4f,
}

fn triangle_numbered(numbers: vec2u) -> Triangle {
    let instance = instance_at(numbers.x, views[0]);
    return Triangle(instance, numbers.y << triangle_bits(instance), 0u, 0u);
}

@vertex
fn box_vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) instance_index: u32) -> BoxVaryings {
    load_uniforms();
    let view = views[0];
    let numbers = vec2u(instance_index, number / 6u);
    let triangle = triangle_numbered(numbers);
    var wedge: Wedge;
    var box: PixelBox;
    if HAS_BEADS {
        box = box_round(bead_of(triangle.index, triangle.instance, view), view);
    } else {
        let corners = in_camera(corners_of(triangle, view).clip);
        wedge = wedge_for(corners, triangle, view, 1.0);
        box = projected_box(corners, wedge, lens_of(view));
        if !box.is_found {
            box = narrowed(box, wedge, view);
        }
    }
    let place = vec2f(select(box.low, box.high + 1, square_corner(number) * u32(!is_empty(box)) == vec2u(1u)));
    let clip = unless_hidden(vec4f((place / image_size - 0.5) * vec2f(2.0, -2.0), 0.5, 1.0), triangle.instance);
    return BoxVaryings(clip, numbers, wedge.sides[0], wedge.sides[1], wedge.sides[2], wedge.depth_key, wedge.outline);
}

struct BoxFragment {
    fragment: Fragment,
    depth_key: vec3f,  // as in Hit
}

// Of the samples that are `wanted`, the coverage keeps those that see the primitive. It is shaded amid all that do.
fn found_in_box(in: BoxVaryings, wanted: u32) -> BoxFragment {
    load_uniforms();
    let view = views[0];
    let triangle = triangle_numbered(in.instance_and_primitive);
    let primitive = primitive_of(triangle);
    let sides = mat3x4f(in.first_side, in.second_side, in.third_side);
    // Shadow maps are cells of one texture.
    let pixel = select(vec2i(in.clip.xy), vec2i(in.clip.xy) % vec2i(image_size), SHADOW_PASS);
    let centre = vec2f(pixel) + 0.5;
    var hit: Hit;
    if HAS_BEADS {
        let bead = bead_of(triangle.index, triangle.instance, view);
        let rays = rays_at(view, pixel);
        hit.inside = bead_coverage(bead, rays);
        hit.depth_key.x = bead_hit(bead, rays, centroid_of(hit.inside & wanted)).depth_key;
    } else {
        hit = hit_at(Wedge(sides, in.depth_key, in.outline, true), view, pixel);
    }
    let keys = hit.depth_key.x + hit.depth_key.y * SAMPLES_X + hit.depth_key.z * SAMPLES_Y;
    var coverage = hit.inside & coverage_of((keys >= vec4f()) & (keys <= vec4f(1.0))) & select(1u, ALL_SAMPLES, ANTIALIAS);
    if CUTOUT && (coverage & wanted) != 0u {
        for (var sample = 0u; sample < select(1u, 4u, ANTIALIAS); sample++) {
            if is_cut_out(primitive, point_seen_at(triangle, view, centre, 1u << sample, 0u), view) {
                coverage &= ~(1u << sample);
            }
        }
    }
    if (coverage & wanted) == 0u {
        discard;
    }
    let point = point_seen_at(triangle, view, centre, coverage, 0u);
    return BoxFragment(Fragment(view, primitive, point, coverage & wanted), hit.depth_key);
}

@fragment
fn single_sample_in_box(in: BoxVaryings) -> Targets {
    let found = found_in_box(in, 1u);
    var targets = targets_at(found.fragment);
    targets.found_depth = found.depth_key.x;  // if WRITES_DEPTH
    return targets;
}

struct ColorAndDepth {
    @location(0) color: vec4f,
    @builtin(frag_depth) depth_key: f32,
}

// A fragment has only one depth to write, so this runs for each sample.
@fragment
fn multisample_in_box(in: BoxVaryings, @builtin(sample_index) sample: u32) -> ColorAndDepth {
    let found = found_in_box(in, 1u << sample);
    let depth_key = dot(found.depth_key, vec3f(1.0, centroid_of(1u << sample)));
    return ColorAndDepth(opaque_pixel(shade_fragment(found.fragment)), depth_key);
}
