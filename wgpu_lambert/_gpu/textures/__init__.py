"""Textures on the GPU: the atlas that holds them, and their mipmaps."""
