"""Data frames, intervals and comparisons, computed from run records alone."""
