"""Judging kernels: cases, references, worker processes and reports."""
