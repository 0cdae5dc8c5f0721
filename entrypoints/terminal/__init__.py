"""The conversation at a terminal: an inline interface and a plain one, on the same commands."""
