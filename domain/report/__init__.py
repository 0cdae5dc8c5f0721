"""What saved sessions tell: what was said, what it cost, and what it could have cost."""
