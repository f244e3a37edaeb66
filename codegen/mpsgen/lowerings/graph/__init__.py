"""A stage as an MPSGraph."""
