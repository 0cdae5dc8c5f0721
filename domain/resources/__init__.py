"""What users add through files: skills, prompt templates and hooks."""
