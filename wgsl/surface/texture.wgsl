// Texture filtering, done here rather than by a sampler: one atlas then serves any number of
// textures with any wrapping, in compute shaders too, and every adapter gives the same result.
// include common/options.wgsl
// include common/types.wgsl
// include common/math.wgsl

const MOST_TAPS = 16.0;
const WEIGHT_FLOOR = 1e-4;  // added to alpha as a weight, so that wholly clear texels keep their colour

// One allocation holds only so much, so the atlas may have more pages. Layers are numbered through them all.
const PAGE_LAYERS = 256u;
@group(0) @binding(14) var atlas0: texture_2d_array<f32>;
@group(0) @binding(15) var atlas1: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(16) var atlas2: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(17) var atlas3: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(18) var atlas4: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(19) var atlas5: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(20) var atlas6: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES
@group(0) @binding(21) var atlas7: texture_2d_array<f32>;  // if MANY_ATLAS_PAGES

// Both UV sets at a point, and their change over one pixel.
struct Footprint {
    uvs: vec4f,
    dx: vec4f,
    dy: vec4f,
}

fn wrapped(uv: vec2f, wrap: vec2u) -> vec2f {
    let mirrored = 1.0 - abs(2.0 * fract(0.5 * uv) - 1.0);
    let bounded = select(saturate(uv), mirrored, wrap == vec2u(WRAP_MIRROR));
    return select(bounded, fract(uv), wrap == vec2u(WRAP_REPEAT));
}

fn atlas_texel(at: vec2u, layer: u32) -> vec4f {
    let page = select(0u, layer / PAGE_LAYERS, MANY_ATLAS_PAGES);
    let within = layer - page * PAGE_LAYERS;
    if ATLAS_PAGES > 1u && page == 1u { return textureLoad(atlas1, at, within, 0); }
    if ATLAS_PAGES > 2u && page == 2u { return textureLoad(atlas2, at, within, 0); }
    if ATLAS_PAGES > 3u && page == 3u { return textureLoad(atlas3, at, within, 0); }
    if ATLAS_PAGES > 4u && page == 4u { return textureLoad(atlas4, at, within, 0); }
    if ATLAS_PAGES > 5u && page == 5u { return textureLoad(atlas5, at, within, 0); }
    if ATLAS_PAGES > 6u && page == 6u { return textureLoad(atlas6, at, within, 0); }
    if ATLAS_PAGES > 7u && page == 7u { return textureLoad(atlas7, at, within, 0); }
    return textureLoad(atlas0, at, within, 0);
}

fn texel(texture: Texture, origin: vec3u, at: vec2i) -> vec4f {
    var color = atlas_texel(origin.xy + vec2u(at), origin.z);
    if DATA_TEXTURES && LINEAR && texture.is_data != 0u {
        color = vec4f(srgb_from_linear(color.rgb), color.a);  // the atlas has decoded it as if it were sRGB
    }
    return vec4f(color.rgb * select(1.0, color.a + WEIGHT_FLOOR, texture.weighted_by_alpha != 0u), color.a);
}

fn bilinear(texture: Texture, uv: vec2f, level: u32) -> vec4f {
    let size = vec2i(max(texture.size >> vec2u(level), vec2u(1u)));
    // Level 1 starts the mip tail, and the smaller levels lie beside it in a line along its longer side.
    let half = max(texture.size >> vec2u(1u), vec2u(1u));
    let along = half - (half >> vec2u(max(level, 2u) - 2u));
    let beside = select(vec3u(half.x, along.y, 0u), vec3u(along.x, half.y, 0u), texture.size.x > texture.size.y);
    let in_tail = select(vec3u(), beside, level > 1u);
    let origin = select(texture.mip_tail + in_tail, texture.base, level == 0u);

    var at = wrapped(uv, texture.wrap) * vec2f(size) - 0.5;
    if texture.nearest != 0u {
        at = min(floor(at + 0.5), vec2f(size - 1));
    }
    let low = vec2i(floor(at));
    let repeats = texture.wrap == vec2u(WRAP_REPEAT);
    let a = select(low, select(vec2i(), size - 1, repeats), low < vec2i());
    let b = select(low + 1, select(size - 1, vec2i(), repeats), low + 1 >= size);
    let share = fract(at);
    return mix(
        mix(texel(texture, origin, a), texel(texture, origin, vec2i(b.x, a.y)), share.x),
        mix(texel(texture, origin, vec2i(a.x, b.y)), texel(texture, origin, b), share.x),
        share.y,
    );
}

// `is_point` is 1 for UVs, and 0 for a difference of UVs, which takes no translation.
fn transformed_uv(texture: Texture, uvs: vec4f, is_point: f32) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, texture.uv_set != 0u), is_point);
    return vec2f(dot(texture.u_from_uv, uv), dot(texture.v_from_uv, uv));
}

// Anisotropic filtering: the mean of trilinear taps as wide as the footprint, spread along its length.
fn sample_texture(texture: Texture, footprint: Footprint, most_taps: f32) -> vec4f {
    if texture.levels == 0u {
        return vec4f(1.0);
    }
    let size = vec2f(texture.size);
    let dx = transformed_uv(texture, footprint.dx, 0.0) * size;
    let dy = transformed_uv(texture, footprint.dy, 0.0) * size;
    let major = select(dy, dx, dot(dx, dx) > dot(dy, dy));
    let long = clamp(length(major), 1e-9, 1e9);
    let wide = max(max(abs(cross2(dx, dy)) / long, long / MOST_TAPS), 1.0);
    let taps = select(clamp(ceil(long / wide - 0.05), 1.0, most_taps), 1.0, texture.nearest != 0u);
    let step = major / size * (max(long - wide, 0.0) / (long * max(taps - 1.0, 1.0)));
    let first = transformed_uv(texture, footprint.uvs, 1.0) - 0.5 * (taps - 1.0) * step;

    let level = clamp(log2(wide), 0.0, f32(texture.levels - 1u));
    let coarse_share = fract(level);
    let blends = u32(coarse_share > 0.0);
    var sum = vec4f();
    var lookup = 0u;
    loop {
        let coarse = lookup & blends;
        let share = select(1.0 - coarse_share, coarse_share, coarse != 0u);
        sum += share * bilinear(texture, first + f32(lookup >> blends) * step, u32(level) + coarse);
        continuing {
            lookup++;
            break if lookup >= (u32(taps) << blends);
        }
    }
    let mean = sum / taps;
    return vec4f(mean.rgb / select(1.0, mean.a + WEIGHT_FLOOR, texture.weighted_by_alpha != 0u), mean.a);
}
