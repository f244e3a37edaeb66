"""`active.capture`: Paddle's tracer, SOT, turns an eager model into whole programs."""
