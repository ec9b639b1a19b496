"""What is measured: the metrics, their formulas, and what counts as a pass."""
