"""Use cases that look at saved sessions."""
