// A vertex, and how its attributes are interpolated to a point on a triangle.
// include common/scene.wgsl
// include common/math.wgsl

// Everything that varies across a triangle.
struct Vertex {
    position: vec3f,  // relative
    local_position: vec3f,  // less its mesh's centre
    normal: vec3f,
    tangent: vec4f,  // with the bitangent's sign; zeros where it follows the UVs
    color: vec4f,
    uvs: vec4f,  // both sets
    barycentric: vec3f,
    // With VERTEX_SHADER_LIGHTS: the diffuse and specular light of the front, then those of the back.
    light: mat4x3f,
}

// A normal in local space, as a unit vector in the world.
fn turned_normal(normal: vec3f, instance: Instance) -> vec3f {
    // This is the inverse transpose times the determinant. Unlike the inverse, it exists for a flattened node.
    let cofactors = mat3x3f(
        cross(instance.y_axis, instance.z_axis),
        cross(instance.z_axis, instance.x_axis),
        cross(instance.x_axis, instance.y_axis),
    );
    return unit(cofactors * normal) * sign_of(!has_flag(instance, MIRRORED));
}

// Fetch a vertex of an instance, and move it to relative space.
fn vertex_at(index: u32, instance: Instance, view: View) -> Vertex {
    let pose = pose_at(index, instance, view);
    var vertex: Vertex;
    vertex.position = relative_from_local(instance, view) * vec4f(pose.position, 1.0);
    vertex.normal = turned_normal(pose.normal, instance);
    vertex.color = vec4f(1.0);
    vertex.barycentric = vec3f(1.0, 0.0, 0.0);
    vertex.local_position = pose.position;
    if VERTEX_COLORS {
        let stored = vertex_attributes[index].colors;
        vertex.color -= vec4f(unpack2x16unorm(stored.x), unpack2x16unorm(stored.y));
    }
    if UVS {
        vertex.uvs = vec4f(vertex_attributes[index].uvs, vertex_attributes[index].uvs2);
    }
    if TANGENTS {
        var stored = vec2u(pose.tangent_xy, pose.tangent_zw);
        // A mesh that is given other vertices has left its tangents behind.
        if stored.y == 0u && instance.vertices_per_view == 0u {
            stored = vertex_attributes[index].tangents;
        }
        let own = vec4f(unpack2x16snorm(stored.x), unpack2x16snorm(stored.y));
        let axes = mat3x3f(instance.x_axis, instance.y_axis, instance.z_axis);
        vertex.tangent = vec4f(unit(axes * own.xyz), own.w * sign_of(!has_flag(instance, MIRRORED)));
    }
    return vertex;
}

fn clip_position(vertex: Vertex, view: View) -> vec4f {
    return view.clip_from_relative * vec4f(vertex.position, 1.0);
}

// a s + b t, for every attribute.
fn weighted_sum(a: Vertex, s: f32, b: Vertex, t: f32) -> Vertex {
    return Vertex(
        a.position * s + b.position * t,
        a.local_position * s + b.local_position * t,
        a.normal * s + b.normal * t,
        a.tangent * s + b.tangent * t,
        a.color * s + b.color * t,
        a.uvs * s + b.uvs * t,
        a.barycentric * s + b.barycentric * t,
        a.light * s + b.light * t,
    );
}

// The attributes all over a triangle: at the coordinates (s, t) they are origin + s u + t v.
// Each rasteriser makes one of these in its own way, and from there on both run the same code.
struct TrianglePlane {
    origin: Vertex,
    u: Vertex,
    v: Vertex,
    face_normal: vec3f,  // on the side that is seen, and of any length
    is_front: bool,  // whether that side is the front
}

// A point on a triangle: its attributes, and their change over one pixel in x and in y.
struct Point {
    at: Vertex,
    dx: Vertex,
    dy: Vertex,
    face_normal: vec3f,
    is_front: bool,
}

// The point at some coordinates of a plane, given also how those change over one pixel in x and in y.
fn point_on(plane: TrianglePlane, at: vec2f, dx: vec2f, dy: vec2f) -> Point {
    return Point(
        weighted_sum(plane.origin, 1.0, weighted_sum(plane.u, at.x, plane.v, at.y), 1.0),
        weighted_sum(plane.u, dx.x, plane.v, dx.y),
        weighted_sum(plane.u, dy.x, plane.v, dy.y),
        plane.face_normal,
        plane.is_front,
    );
}
