"""How the pointer moves the camera, and the camera as code."""
