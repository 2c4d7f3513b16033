"""Meshes, points and lines, and the pure array functions on them."""
