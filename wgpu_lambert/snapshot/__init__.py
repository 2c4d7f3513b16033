"""A scene at one moment, as immutable arrays."""
