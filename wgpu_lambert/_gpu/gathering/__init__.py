"""What is gathered on the GPU from the ids that either rasteriser drew: named attributes, and tallies."""
