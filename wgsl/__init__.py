"""The WGSL sources, installed as `wgpu_lambert.wgsl`."""
