"""Neural networks, and factorizations in layers. They train on torch, on the CPU or a GPU."""
