"""Catalogue records with their formulas parsed, checked and cut into stages."""

# Registers the primitives, which parsing needs.
import mpsgen.families  # noqa: F401
