"""Paddle's ways to cut, join, repeat and pad tensors."""
