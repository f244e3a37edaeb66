"""Formulas become expression graphs, their gradients, and graphs of a back end's primitives."""
