"""Running built kernels: inside Paddle, directly, or as fused ops."""
