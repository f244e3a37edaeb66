"""The pointwise primitives, from the four files that hold their records."""

from mpsgen.families.pointwise import arithmetic, bits, choices, functions

PRIMITIVES = (*arithmetic.PRIMITIVES, *choices.PRIMITIVES, *functions.PRIMITIVES, *bits.PRIMITIVES)
