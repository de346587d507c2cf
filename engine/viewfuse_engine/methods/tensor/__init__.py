"""Decompositions of a tensor made from the views. They run on torch, on the CPU or a GPU."""
