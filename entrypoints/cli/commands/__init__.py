"""Subcommands. Each imports its wiring inside the function, so that help stays quick."""
