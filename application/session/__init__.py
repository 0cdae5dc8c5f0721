"""A session: its verbs, its state and its stored history."""
