"""Ambient light on the GPU: the sky's table, the maps that occlude it, and the ground."""
