"""Reductions and running sums along any axes."""
