"""Reading the bytes, text, XML and images of a model, within limits."""
