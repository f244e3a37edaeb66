"""Installing into a Paddle checkout that has the MPS back end, and building it."""
