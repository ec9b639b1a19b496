"""Judges, claims, metrics and the annotation rule."""
