"""Tar shards, each whole or absent, that together hold every finished model once.

Each worker appends models to a hidden file of its own, so bytes are written once and in parallel. The run
notes each finished model in that file's journal, and renames the file into view when it is full. A model that
is rendered again waits in a hidden file until its shard is rewritten, so it is never missing or there twice.
"""
