"""A file's animations, and playing them on the nodes of a scene."""
