"""The compute rasteriser: many views in one dispatch."""
