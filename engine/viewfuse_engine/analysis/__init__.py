"""Whatever is worked out from a finished clustering."""
