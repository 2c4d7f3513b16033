"""Turning what a reader found into meshes and a scene."""
