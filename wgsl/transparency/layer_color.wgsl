// Shading a blended surface.
// include shading/shade.wgsl
// include transparency/layers.wgsl

// Its words RED_GREEN and BLUE_ALPHA. They are zeros if it is wholly clear.
fn shade_layer(primitive: Primitive, point: Point, view: View) -> vec2u {
    var surface = surface_at(primitive, point, view);
    if TRANSMISSION {
        surface.albedo.a = counted_alpha(primitive, surface.albedo.a);
    }
    let color = saturate(shade(primitive, surface, view));
    var transmitted = vec3f();
    if TINTED {
        let bare = 1.0 - primitive.material.wire_color.a * surface.wire_coverage;
        transmitted = transmitted_share(surface, view) * (bare * surface.albedo.a / max(color.a, 1e-30));
    }
    return select(color_words(color, transmitted), vec2u(), color.a == 0.0);
}
