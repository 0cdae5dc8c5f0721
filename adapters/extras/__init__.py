"""Skills, prompt templates, hooks and trust, on disk."""
