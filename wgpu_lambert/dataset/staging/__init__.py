"""A model's cameras and lights: drawn from ranges, or made by the user's `setup`."""
