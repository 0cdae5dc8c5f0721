"""The inline interface, on prompt_toolkit. It is drawn before the rest of ama loads."""
