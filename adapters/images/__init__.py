"""Image files and the clipboard."""
