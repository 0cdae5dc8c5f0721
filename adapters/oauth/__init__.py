"""OAuth with the ChatGPT issuer, and the browser's way back to ama."""
