"""Turning the files in wgsl/ into pipelines."""
