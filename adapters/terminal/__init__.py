"""The files that only the terminal reads."""
