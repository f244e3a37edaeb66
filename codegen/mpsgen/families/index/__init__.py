"""Gathering from a tensor by index, and the tables of indices that the host makes."""
