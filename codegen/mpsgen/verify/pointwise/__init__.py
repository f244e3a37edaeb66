"""The checks for an entry whose every result hangs on one element of each input."""
