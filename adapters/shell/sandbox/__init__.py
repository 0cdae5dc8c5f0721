"""The operating system's sandbox, in which the `auto` mode runs commands."""
