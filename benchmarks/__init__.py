"""Times the public API beside other renderers. Run `python -m benchmarks --help`."""
