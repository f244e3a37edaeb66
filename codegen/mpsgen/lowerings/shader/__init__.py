"""A stage as one Metal shader."""
