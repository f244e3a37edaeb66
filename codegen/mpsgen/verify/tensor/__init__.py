"""Verifying an entry whose values have shapes of their own."""
