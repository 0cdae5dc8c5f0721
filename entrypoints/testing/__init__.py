"""Fakes for testing code that uses ama, with no network, files or waiting."""
