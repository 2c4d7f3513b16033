"""Keyframes, and how joints and morph targets move vertices."""
