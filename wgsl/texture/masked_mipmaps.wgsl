// The levels of an image that faces use only part of. On the way down, `shrink_used` weights each texel by the
// share of it that is used. On the way back up, `fill_unused` gives the rest a colour from nearby, since taps
// reach them too. Level 0 stays as it is.
// include texture/mipmaps.wgsl

@group(0) @binding(3) var mask: texture_2d<f32>;  // the shares of level 0
@group(0) @binding(4) var mask_sampler: sampler;
// Those of the other levels, laid out as the image's tail is.
@group(0) @binding(5) var shares: texture_storage_2d<r32float, read_write>;

fn in_shares(image: AtlasImage, level: MipLevel, at: vec2i) -> vec2i {
    return level.origin - vec2i(image.tail.xy) + at;
}

// The shares of `four_texels` in level 0.
fn four_of_mask(source: MipLevel, at: vec2i) -> vec4f {
    return textureGather(0, mask, mask_sampler, vec2f(at + 1) / vec2f(source.size)).wzxy;
}

// The same in any other level.
fn four_shares(image: AtlasImage, source: MipLevel, at: vec2i) -> vec4f {
    let a = in_shares(image, source, min(at, source.size - 1));
    let b = in_shares(image, source, min(at + 1, source.size - 1));
    return vec4f(
        textureLoad(shares, a).x, textureLoad(shares, vec2i(b.x, a.y)).x,
        textureLoad(shares, vec2i(a.x, b.y)).x, textureLoad(shares, b).x,
    );
}

struct UsedMean {
    color: vec4f,
    share: f32,
}

// As `mean_around`, and equal to it where all is used.
fn used_mean(image: AtlasImage, source: MipLevel, centre: vec2f, radius: vec2f) -> UsedMean {
    let tent = tent_over(source, centre, radius);
    let is_base = all(source.size == vec2i(image.size));
    var sum = vec4f();
    var used = 0.0;
    var total = 0.0;
    var at = tent.first;
    loop {
        let heights = tent_weights(tent, at);
        let weights = heights * select(four_shares(image, source, at), four_of_mask(source, at), is_base);
        sum += texel_sum(image, four_texels(image, source, at), weights);
        used += dot(weights, vec4f(1.0));
        total += dot(heights, vec4f(1.0));
        continuing {
            at = next_in_tent(tent, at);
            break if at.y >= tent.end.y;
        }
    }
    let color = straight_color(image, sum * (1.0 / max(used, 1e-30)));
    return UsedMean(color, select(used / total, 1.0, used == total));
}

@compute @workgroup_size(TILE_WIDTH)
fn shrink_used(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let column = column_of(group.x, groups.x, thread);
    let image = column.image;
    let source = mip_level(image, column.number - 1u);
    let radius = shrinking_radius(source, column.level);
    for (var at = column.first; at.y <= column.last_row; at.y++) {
        let mean = used_mean(image, source, centre_in(source, column.level, at), radius);
        store(image, column.level, at, packed_texel(image, mean.color));
        textureStore(shares, in_shares(image, column.level, at), vec4f(mean.share));
    }
}

// Most of the work is in exact halving. These two kernels do as `shrink_used` does there, in far less time on a CPU.
@compute @workgroup_size(TILE_WIDTH)
fn halve_base(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    halve(column_of(group.x, groups.x, thread), true);
}

@compute @workgroup_size(TILE_WIDTH)
fn halve_tail(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    halve(column_of(group.x, groups.x, thread), false);
}

fn halve(column: Column, from_base: bool) {
    let image = column.image;
    let source = mip_level(image, column.number - 1u);
    for (var at = column.first; at.y <= column.last_row; at.y++) {
        let corner = 2 * select(at, vec2i(), at == column.level.size);
        let weights = 0.25 * select(four_shares(image, source, corner), four_of_mask(source, corner), from_base);
        let share = dot(weights, vec4f(1.0));
        let sum = texel_sum(image, four_texels(image, source, corner), weights);
        let color = straight_color(image, sum * (1.0 / max(share, 1e-30)));
        store(image, column.level, at, packed_texel(image, color));
        textureStore(shares, in_shares(image, column.level, at), vec4f(share));
    }
}

// The four nearest texels of the next level hold all of an unused texel's neighbours, so it copies the one of them
// that weighs most. If none is used, they have been filled already, and it copies the nearest.
@compute @workgroup_size(TILE_WIDTH)
fn fill_unused(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let column = column_of(group.x, groups.x, thread);
    let image = column.image;
    let source = mip_level(image, column.number + 1u);
    var at = column.first;
    loop {
        // A CPU runs both sides of an `if`, so used texels are skipped in a loop of their own.
        while at.y <= column.last_row && textureLoad(shares, in_shares(image, column.level, at)).x > 0.0 {
            at.y++;
        }
        if at.y > column.last_row {
            break;
        }
        let tent = tent_over(source, centre_in(source, column.level, at), vec2f(1.0));
        let weights = tent_weights(tent, tent.first) * max(four_shares(image, source, tent.first), vec4f(1e-15));
        let is_lower = max(weights.z, weights.w) > max(weights.x, weights.y);
        let row = select(weights.xy, weights.zw, is_lower);
        store(image, column.level, at, load(image, source, tent.first + vec2i(vec2(row.y > row.x, is_lower))));
        at.y++;
    }
}
