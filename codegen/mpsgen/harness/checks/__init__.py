"""What `verify` does to one entry: derive cases, run them, and judge the results."""
