"""Test sets and run records: their schema, and how they are read and written."""
