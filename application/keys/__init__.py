"""Use cases for the keys in auth.json."""
