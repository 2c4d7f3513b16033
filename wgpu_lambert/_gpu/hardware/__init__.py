"""The hardware rasteriser: render passes on core WebGPU."""
