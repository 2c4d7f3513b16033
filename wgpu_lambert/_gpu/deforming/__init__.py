"""Kernels that write the vertices of moving meshes, for each view of a batch."""
