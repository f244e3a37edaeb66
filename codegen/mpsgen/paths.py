"""Where the package keeps its data, in a wheel or in a checkout."""

from __future__ import annotations

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parents[1]

CATALOGUE = _DATA / "op_defs"
PADDLE_PATCH = _DATA / "paddle_patch"
NATIVE = PACKAGE / "native"
APPLE_API = NATIVE / "apple-api.tsv"

# Relative to a Paddle checkout, and so to PADDLE_PATCH.
KERNEL_FOLDER = "paddle/phi/kernels/mps"
TEST_FILE = "test/test_mps_math_activation_kernels.py"
# The generated test has this name in a pull request, and in a checkout whose TEST_FILE is not ours.
SECOND_TEST_FILE = "test/test_mps_generated_kernels.py"
