"""The formats of camera files: this library's own, and those of COLMAP, NeRF and BOP."""
