"""Finding, choosing and listing models and their keys."""
