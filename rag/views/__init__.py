"""Figures, tables and cards that display themselves in a notebook or on a page."""
