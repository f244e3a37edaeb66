"""Writing into a copy of a tensor by index."""
