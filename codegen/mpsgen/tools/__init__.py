"""The commands around an edit: bench, probe, doctor and new."""
