"""Signing in and out, and keeping a login fresh."""
