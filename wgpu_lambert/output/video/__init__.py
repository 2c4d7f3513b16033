"""GIF, WebP and MP4 from frames or arrays."""
