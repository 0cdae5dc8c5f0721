"""Connecting servers, finding their models and measuring them."""
