"""Convolution and pooling: work that slides a window over an image."""
