"""The checks for an entry in which each result depends on one element of each input."""
