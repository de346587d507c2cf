"""One file a method, in a folder a family. `catalogue` finds each file's `METHOD`."""
