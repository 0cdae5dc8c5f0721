"""What an image is, and how much of it a request may carry."""
