"""Providers, channels and models, and how a reference becomes one."""
