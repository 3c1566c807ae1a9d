"""Numba operations that know no model."""
