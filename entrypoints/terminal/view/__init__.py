"""How a session looks, as rows of styled text that either interface can print."""
