"""Resolving in one parse the C types that wgpu-py will ask cffi for.

The first time that cffi meets a type's name, it parses it together with all the typedefs of wgpu's header.
Doing that for each of these names in turn would double the time to the first picture.
"""

from wgpu.backends.wgpu_native import ffi

# A type that is missing here still works, and costs one slow parse. A test keeps the lists complete.
_STRUCTS = """
    AdapterInfo BindGroupDescriptor BindGroupEntry BindGroupLayoutDescriptor BindGroupLayoutEntry
    BufferBindingLayout BufferDescriptor ChainedStruct Color ColorTargetState ComputePipelineDescriptor
    ComputeState DepthStencilState DeviceDescriptor Extent3D FragmentState InstanceDescriptor
    InstanceEnumerateAdapterOptions InstanceExtras Limits MultisampleState NativeLimits Origin3D
    PipelineLayoutDescriptor PrimitiveState PrimitiveStateExtras RenderBundleDescriptor
    RenderBundleEncoderDescriptor RenderPassColorAttachment RenderPassDepthStencilAttachment
    RenderPassDescriptor RenderPipelineDescriptor RequestDeviceCallbackInfo SamplerBindingLayout
    SamplerDescriptor ShaderModuleDescriptor ShaderSourceWGSL StencilFaceState StorageTextureBindingLayout
    TexelCopyBufferInfo TexelCopyBufferLayout TexelCopyTextureInfo TextureBindingLayout TextureDescriptor
    TextureViewDescriptor VertexState
"""
_ARRAY_ITEMS = """
    Adapter BindGroupEntry BindGroupLayout BindGroupLayoutEntry ColorTargetState FeatureName RenderBundle
    RenderPassColorAttachment TextureFormat
"""
# Each is spelled exactly as its user spells it, since that is the key of cffi's cache.
TYPE_NAMES = (
    *(f"WGPU{name} *" for name in _STRUCTS.split()),
    *(f"WGPU{name}[]" for name in _ARRAY_ITEMS.split()),
    *("WGPUBufferMapCallback", "char []", "intptr_t", "uint32_t []", "uint8_t []", "uintptr_t", "void *"),
)


def resolve_c_types() -> None:
    """Fill cffi's cache of type names with the entries that using each name would leave there."""
    # The types are parsed as the parameters of one function. Each is given as a pointer to it, because C
    # would turn a parameter that is an array into a pointer to its first item.
    pointers = (name.replace("[]", "(*)[]") if name.endswith("[]") else f"{name} *" for name in TYPE_NAMES)
    function = ffi.typeof(f"void(*)({', '.join(pointers)})")
    for name, pointer in zip(TYPE_NAMES, function.args, strict=True):
        ffi._parsed_types.setdefault(name, (pointer.item, False))  # False: it is not a bare function type.
