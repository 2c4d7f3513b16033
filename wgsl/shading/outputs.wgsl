// The value of each output at a surface. Python's output/table.py has the rest of what there is to an output.
// include surface/surface.wgsl

// A number for each row of that table. Rows that are encoded as colour share one, and differ in what they need.
const OUTPUT_COLOR = 1u;
const OUTPUT_DEPTH = 2u;
const OUTPUT_NORMAL = 3u;
const OUTPUT_NODE_ID = 4u;
const OUTPUT_FACE_ID = 5u;
const OUTPUT_MASK = 6u;
const OUTPUT_UV = 7u;
const OUTPUT_POSITION = 8u;
const OUTPUT_OBJECT_POSITION = 9u;
const OUTPUT_DISTANCE = 10u;
const OUTPUT_BARYCENTRIC = 11u;

// The bits of an output's channels, whatever their type. `color` is the shaded surface, as a picture stores it.
fn output_bits(output: u32, surface: Surface, color: vec4f) -> vec4u {
    switch output {
        case OUTPUT_COLOR: { return bitcast<vec4u>(color); }
        case OUTPUT_DEPTH: { return vec4u(bitcast<u32>(surface.depth)); }
        case OUTPUT_NORMAL: { return bitcast<vec4u>(vec4f(surface.normal, 1.0)); }
        case OUTPUT_NODE_ID: { return vec4u(bitcast<u32>(surface.node_id)); }
        case OUTPUT_FACE_ID: { return vec4u(bitcast<u32>(surface.face_id)); }
        case OUTPUT_MASK: { return vec4u(1u); }
        case OUTPUT_UV: { return bitcast<vec4u>(surface.uv.xyxy); }
        case OUTPUT_POSITION: { return bitcast<vec4u>(vec4f(surface.world_position, 1.0)); }
        case OUTPUT_OBJECT_POSITION: { return bitcast<vec4u>(vec4f(surface.local_position, 1.0)); }
        case OUTPUT_DISTANCE: { return vec4u(bitcast<u32>(surface.distance)); }
        case OUTPUT_BARYCENTRIC: { return bitcast<vec4u>(vec4f(surface.barycentric, 1.0)); }
        default: { return vec4u(); }
    }
}

alias Outputs = array<vec4u, 8>;

// The bits for each of this pass's slots.
fn outputs_at(surface: Surface, color: vec4f) -> Outputs {
    return Outputs(
        output_bits(OUTPUT_SLOTS[0].output, surface, color),
        output_bits(OUTPUT_SLOTS[1].output, surface, color),
        output_bits(OUTPUT_SLOTS[2].output, surface, color),
        output_bits(OUTPUT_SLOTS[3].output, surface, color),
        output_bits(OUTPUT_SLOTS[4].output, surface, color),
        output_bits(OUTPUT_SLOTS[5].output, surface, color),
        output_bits(OUTPUT_SLOTS[6].output, surface, color),
        output_bits(OUTPUT_SLOTS[7].output, surface, color),
    );
}
