"""The slash commands that both the terminal and an editor offer."""
