"""Metrics that a study defines for itself: patterns, texts, functions and rubrics."""
