"""The scene graph that users edit."""
