"""A conversation with tools: the session, and the use cases that it coordinates."""
