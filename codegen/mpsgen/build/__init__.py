"""From kernel files to a shared library that Paddle can load."""
