"""The ChatGPT login: its flavors, its tokens and the rules of signing in."""
