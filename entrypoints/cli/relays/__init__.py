"""What the commands that connect and measure servers show and ask."""
