// Texture filtering, done here rather than by a sampler: one atlas then serves any number of
// textures with any wrapping, in compute shaders too, and every adapter gives the same result.
// include texture/atlas.wgsl

const MOST_TAPS = 16.0;

@group(0) @binding(14) var atlas0: texture_2d_array<u32>;
@group(0) @binding(15) var atlas1: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(16) var atlas2: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(17) var atlas3: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(18) var atlas4: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(19) var atlas5: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(20) var atlas6: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(21) var atlas7: texture_2d_array<u32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(22) var atlas_sampler: sampler;  // it repeats, which stands in for a gutter at the page's edge

// Both UV sets at a point, and their change over one pixel.
struct Footprint {
    uvs: vec4f,
    dx: vec4f,
    dy: vec4f,
}

fn is_given(texture: Texture) -> bool {
    return texture.image.z != 0u;
}

fn gather_from(page: texture_2d_array<u32>, corner: vec2f, layer: u32) -> vec4u {
    return textureGather(0, page, atlas_sampler, corner / vec2f(textureDimensions(page)), layer);
}

// The four texels that meet at a corner: lower left, lower right, upper right and upper left.
fn texels_around(corner: vec2f, page: u32, layer: u32) -> vec4u {
    if ATLAS_PAGES > 1u && page == 1u { return gather_from(atlas1, corner, layer); }
    if ATLAS_PAGES > 2u && page == 2u { return gather_from(atlas2, corner, layer); }
    if ATLAS_PAGES > 3u && page == 3u { return gather_from(atlas3, corner, layer); }
    if ATLAS_PAGES > 4u && page == 4u { return gather_from(atlas4, corner, layer); }
    if ATLAS_PAGES > 5u && page == 5u { return gather_from(atlas5, corner, layer); }
    if ATLAS_PAGES > 6u && page == 6u { return gather_from(atlas6, corner, layer); }
    if ATLAS_PAGES > 7u && page == 7u { return gather_from(atlas7, corner, layer); }
    return gather_from(atlas0, corner, layer);
}

// A `texel_sum` at a point of one level.
fn bilinear(image: AtlasImage, level: MipLevel, uv: vec2f) -> vec4f {
    let repeats = vec2(is_set(image, REPEATS_U), is_set(image, REPEATS_V));
    let mirrors = vec2(is_set(image, MIRRORS_U), is_set(image, MIRRORS_V));
    let smooths = is_set(image, MIPMAPPED);
    let size = vec2f(level.size);
    let folded = select(select(uv, 1.0 - abs(2.0 * fract(0.5 * uv) - 1.0), mirrors), fract(uv), repeats);
    let unbounded = folded * size - select(0.0, 0.5, smooths);
    let bounded = clamp(unbounded, vec2f(), size - 1.0);
    let at = select(bounded, select(unbounded, unbounded + size, unbounded < vec2f()), repeats & vec2(smooths));
    let low = min(floor(at), size - 1.0);
    let share = select(vec2f(), at - low, smooths);
    let weights = vec4f(1.0 - share.x, share.xx, 1.0 - share.x) * vec4f(share.yy, 1.0 - share.yy);
    return texel_sum(image, texels_around(vec2f(level.origin + 1) + low, level.page, level.layer), weights);
}

// `is_point` is 1 for UVs, and 0 for a difference of UVs, which takes no translation.
fn transformed_uv(texture: Texture, image: AtlasImage, uvs: vec4f, is_point: f32) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, is_set(image, SECOND_UV_SET)), is_point);
    if !TEXTURE_TRANSFORMS {
        return uv.xy;
    }
    return vec2f(dot(texture.u_from_uv, uv), dot(texture.v_from_uv, uv));
}

// Anisotropic filtering. The two levels whose texels are about as wide as the footprint are blended, and each
// gives the mean of bilinear taps spread along its length. The coarser needs fewer taps to cover it.
fn sample_texture(texture: Texture, footprint: Footprint, most_taps: f32) -> vec4f {
    let image = unpack_image(texture.image);
    if image.size.x == 0u {
        return vec4f(1.0);
    }
    let size = vec2f(vec2i(image.size));
    let dx = transformed_uv(texture, image, footprint.dx, 0.0) * size;
    let dy = transformed_uv(texture, image, footprint.dy, 0.0) * size;
    let major = select(dy, dx, dot(dx, dx) > dot(dy, dy));
    let long = select(1e-9, clamp(length(major), 1e-9, 1e9), is_set(image, MIPMAPPED));
    let wide = max(max(min(abs(cross2(dx, dy)) / long, long), long / MOST_TAPS), 1.0);
    let centre = transformed_uv(texture, image, footprint.uvs, 1.0);
    let along = major / (size * long);

    // Each vector holds a value for the finer level, and one for the coarser.
    let detail = min(log2(wide), f32(exponent_of(max(size.x, size.y))));
    let finer = i32(detail);
    let reach = vec2f(wide, f32(2 << u32(finer)));  // of one tap
    let taps = clamp(ceil(long / reach - 0.05), vec2f(1.0), vec2f(most_taps));
    let spacings = select(vec2f(), (long - reach) / (taps - 1.0), taps > vec2f(1.0));
    let weights = vec2f(1.0 - fract(detail), fract(detail)) / taps;
    let lookups = taps.x + select(0.0, taps.y, weights.y > 0.0);
    let fine = mip_level(image, u32(finer));
    let coarse = mip_level(image, u32(finer) + 1u);

    var sum = vec4f();
    var lookup = 0.0;
    loop {
        let is_coarser = lookup >= taps.x;
        let from_middle = lookup + 0.5 - select(0.5 * taps.x, taps.x + 0.5 * taps.y, is_coarser);
        let uv = centre + along * (from_middle * select(spacings.x, spacings.y, is_coarser));
        let level = MipLevel(
            select(fine.origin, coarse.origin, is_coarser), select(fine.page, coarse.page, is_coarser),
            select(fine.layer, coarse.layer, is_coarser), select(fine.size, coarse.size, is_coarser),
        );
        sum += select(weights.x, weights.y, is_coarser) * bilinear(image, level, uv);
        continuing {
            lookup += 1.0;
            break if !(lookup < lookups);
        }
    }
    return straight_color(image, sum);
}

// floor(log2(x)), exactly.
fn exponent_of(x: f32) -> i32 {
    return (bitcast<i32>(x) >> 23u) - 127;
}

// For the maps of lighting, whose detail shows less than a colour's, and whose taps would take most of the time.
// One tap serves, blurred by at most half of the footprint's length. A GPU blends two levels, and a CPU takes the nearer.
fn sample_map(texture: Texture, footprint: Footprint, is_color: bool) -> vec4f {
    var image = unpack_image(texture.image);
    image.flags &= ~(WEIGHTED_BY_ALPHA | select(HOLDS_SRGB, 0u, is_color));  // so that those steps are left out
    let size = vec2f(vec2i(image.size));
    let dx = transformed_uv(texture, image, footprint.dx, 0.0) * size;
    let dy = transformed_uv(texture, image, footprint.dy, 0.0) * size;
    let area = max(max(abs(cross2(dx, dy)), 0.25 * max(dot(dx, dx), dot(dy, dy))), 1.0);
    let coarsest = select(0, exponent_of(max(max(size.x, size.y), 1.0)), is_set(image, MIPMAPPED));
    let uv = transformed_uv(texture, image, footprint.uvs, 1.0);
    var texel: vec4f;
    if ON_CPU {
        texel = bilinear(image, mip_level(image, u32(min((exponent_of(area) + 1) / 2, coarsest))), uv);
    } else {
        let detail = min(0.5 * log2(area), f32(coarsest));
        let finer = bilinear(image, mip_level(image, u32(detail)), uv);
        texel = mix(finer, bilinear(image, mip_level(image, u32(ceil(detail))), uv), fract(detail));
    }
    return select(vec4f(1.0), texel, is_given(texture));
}
