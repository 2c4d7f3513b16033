"""Materials, textures and lights, as users describe them."""
