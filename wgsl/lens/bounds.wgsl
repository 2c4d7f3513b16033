// A box of pixels round a wedge, so that only those need be tested. It may be too large, but never too small.
// include lens/wedge.wgsl
// include lens/model.wgsl

const LONGEST_PROJECTED = 128.0;  // pixels; over more, a lens may bend an edge one way and then the other

// Both corners belong to it.
struct PixelBox {
    low: vec2i,
    high: vec2i,
    is_found: bool,  // if not, it is the whole picture and should be `narrowed`
}

fn is_empty(box: PixelBox) -> bool {
    return any(box.high < box.low);
}

// The box round the projected corners, with room for the edges' bends, as their middles show those. That fails for
// what is large, lies across a panorama's seam, or leaves the lens's field.
fn projected_box(corners: mat3x3f, wedge: Wedge, lens: Lens) -> PixelBox {
    let a = unit(corners[0]);
    let b = unit(corners[1]);
    let c = unit(corners[2]);
    let at = mat3x2f(pixel_of(lens, a), pixel_of(lens, b), pixel_of(lens, c));
    let bends = max(
        abs(2.0 * pixel_of(lens, a + b) - at[0] - at[1]),
        max(abs(2.0 * pixel_of(lens, b + c) - at[1] - at[2]), abs(2.0 * pixel_of(lens, c + a) - at[2] - at[0])),
    );
    let least = min(at[0], min(at[1], at[2]));
    let most = max(at[0], max(at[1], at[2]));
    let longest = max(most.x - least.x, most.y - least.y);
    let angle = max(distance(a, b), max(distance(b, c), distance(c, a)));
    let is_in_field = min(a.z, min(b.z, c.z)) >= lens.widest_cosine;
    let is_gentle = longest <= LONGEST_PROJECTED && max(bends.x, bends.y) <= 0.25 * longest + 0.05 && angle < 1.0;
    let is_found = is_in_field && is_gentle;

    let rounding = 0.01 + 1e-4 * abs(lens.focal);
    let farthest_sample = select(0.0, 0.375, ANTIALIAS);
    let margin = bends + rounding + (0.25 * longest * angle * angle + reach_of(wedge) + farthest_sample);
    let low = select(vec2f(), clamp(ceil(least - margin - 0.5), vec2f(), image_size), is_found);
    let high = select(image_size, max(floor(most + margin - 0.5), vec2f(-1.0)), is_found);
    let is_out_of_reach = angle < 1.0 && distance(a, vec3f(0.0, 0.0, 1.0)) - angle > lens.reach;
    if is_out_of_reach || !wedge.is_seen {
        return PixelBox(vec2i(), vec2i(-1), true);
    }
    return PixelBox(vec2i(low), vec2i(min(high, image_size - 1.0)), is_found);
}

// The part of a box that lies round those regions whose cones the wedge may touch.
fn narrowed(box: PixelBox, wedge: Wedge, view: View) -> PixelBox {
    let size = region_size(image_size);
    let spread = i32(ceil(reach_of(wedge)));
    let first = max(box.low - spread, vec2i()) / size;
    let last = min(box.high + spread, vec2i(image_size) - 1) / size;
    var low = vec2i(REGIONS);
    var high = vec2i(-1);
    for (var region = first; region.y <= last.y; region = later_pixel(region, vec2i(1, 0), first, last)) {
        let cone = cone_at(view, region);
        let inside = vec4f(cone.xyz, 0.0) * wedge.sides;
        if all(inside >= vec3f(-cone.w)) && (!HAS_BANDS || inside.x <= cone.w) {
            low = min(low, region);
            high = max(high, region);
        }
    }
    return PixelBox(max(low * size - spread, box.low), min((high + 1) * size - 1 + spread, box.high), true);
}
