"""Parsing shell commands and running programs."""
