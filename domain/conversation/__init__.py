"""Messages, their stream, and the tree that stores them."""
