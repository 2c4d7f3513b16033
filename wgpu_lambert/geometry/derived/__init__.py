"""What is worked out from plain arrays of vertices and faces."""
