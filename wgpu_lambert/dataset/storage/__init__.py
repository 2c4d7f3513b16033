"""A dataset's output folder: writing it so that it survives a crash, and resuming from what it holds."""
