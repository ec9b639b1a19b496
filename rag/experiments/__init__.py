"""Methods that are built on the runner. Each is a folder, and a line in `registry.py`."""
