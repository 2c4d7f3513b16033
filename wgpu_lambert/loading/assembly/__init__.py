"""What the readers share for turning a file's faces into meshes, and its parts into a scene."""
