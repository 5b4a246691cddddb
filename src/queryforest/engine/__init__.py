"""Numba kernels that code columns, and grow and score trees. Arrays in, arrays out."""
