"""The ports, implemented on HTTP, files and processes."""
