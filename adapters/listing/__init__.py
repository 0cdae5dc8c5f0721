"""Asking a server which models it has."""
