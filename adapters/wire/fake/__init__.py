"""The `fake` provider: an echo, or a script."""
