from collections.abc import Callable

Warn = Callable[[str], None]
"""Tells the user of something that does not stop the work."""
