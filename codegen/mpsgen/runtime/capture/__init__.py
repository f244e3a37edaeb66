"""`active.capture`: a model's launches are recorded once, and then replayed with one wait."""
