// The type of a key, as an option in the way that common/options.wgsl describes. It stands apart because core
// WebGPU has no such type.

alias Key = u64;  // u32 in a shadow map, which keeps only the upper word
