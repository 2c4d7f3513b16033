"""Cameras: poses, lenses, automatic framing and camera files."""
