"""The `ama` command."""
