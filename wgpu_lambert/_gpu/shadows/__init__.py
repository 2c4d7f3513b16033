"""Deciding where shadow maps are seen from."""
