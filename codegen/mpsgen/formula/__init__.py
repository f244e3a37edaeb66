"""The formula language: nodes, parsing, expansion and differentiation.

Its primitives come from the families, which register them in `primitive.PRIMITIVES`.
"""
