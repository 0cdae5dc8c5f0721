"""Responses as the two ChatGPT backends speak it."""
