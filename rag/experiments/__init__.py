"""Experiments: the four phases, the tuning of the last, and the validation of the judge."""
