"""The copy of a scene that lives on the GPU."""
