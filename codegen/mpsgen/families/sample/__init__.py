"""Sampling images and volumes at fractional coordinates."""
