"""Everything that talks to wgpu."""
