"""Finding an adapter, opening its device, and reading results back from it."""
