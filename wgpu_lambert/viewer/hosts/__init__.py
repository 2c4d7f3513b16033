"""Where a viewer is shown: in a desktop window or a notebook."""
