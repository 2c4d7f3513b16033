// The levels of an image that faces use only part of. On the way down, `shrink_used` weights each texel by the
// share of it that is used. On the way back up, `fill_unused` gives the rest a colour from nearby, since taps
// reach them too. Level 0 stays as it is.
// include surface/mipmaps.wgsl

@group(0) @binding(3) var mask: texture_2d<f32>;  // the shares of level 0
@group(0) @binding(4) var mask_sampler: sampler;
// Those of the other levels, laid out as the image's tail is.
@group(0) @binding(5) var shares: texture_storage_2d<r32float, read_write>;

fn in_shares(image: AtlasImage, level: MipLevel, at: vec2i) -> vec2i {
    return level.origin - vec2i(image.tail.xy) + at;
}

// The shares of `four_texels`.
fn four_shares(image: AtlasImage, source: MipLevel, at: vec2i) -> vec4f {
    if all(source.size == vec2i(image.size)) {
        return textureGather(0, mask, mask_sampler, vec2f(at + 1) / vec2f(source.size)).wzxy;
    }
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

// As `mean_around`, and equal to it where all is used. No texel counts as less used than `least_share`.
fn used_mean(image: AtlasImage, source: MipLevel, centre: vec2f, radius: vec2f, least_share: f32) -> UsedMean {
    let tent = tent_over(source, centre, radius);
    var sum = vec4f();
    var used = 0.0;
    var total = 0.0;
    var at = tent.first;
    loop {
        let heights = tent_weights(tent, at);
        let weights = heights * max(four_shares(image, source, at), vec4f(least_share));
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
    let source = mip_level(image, max(column.number, 1u) - 1u);
    let radius = shrinking_radius(source, column.level);
    let is_gutter = column.number == 0u;  // which is copied from level 0, used or not
    for (var at = column.first; at.y <= column.last_row; at.y++) {
        let mean = used_mean(image, source, centre_in(source, column.level, at), radius, f32(is_gutter));
        store(image, column.level, at, packed_texel(image, mean.color));
        if !is_gutter {
            textureStore(shares, in_shares(image, column.level, at), vec4f(mean.share));
        }
    }
}

// An unused texel takes the mean of the four nearest in the next level, which hold all of its used neighbours.
// If none of the four is used, they have been filled already, and count alike.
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
        let mean = used_mean(image, source, centre_in(source, column.level, at), vec2f(1.0), 1e-15);
        store(image, column.level, at, packed_texel(image, mean.color));
        at.y++;
    }
}
