"""ama as a Python library."""
