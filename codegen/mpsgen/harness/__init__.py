"""Compiling the generated files, and running them inside Paddle."""
