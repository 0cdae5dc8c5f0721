"""Talking to models: one transport, one SSE reader and a folder per protocol."""
