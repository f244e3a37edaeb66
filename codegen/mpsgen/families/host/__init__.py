"""Integers, lists, strings and dtypes, which C++ computes on each call."""
