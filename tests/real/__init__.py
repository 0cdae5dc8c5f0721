"""Tests against servers that others wrote. They download on first use, so they run apart."""
