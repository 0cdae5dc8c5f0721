"""Pure code on the standard library. The time, and whatever was read, are passed in."""
