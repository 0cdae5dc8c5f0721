"""Finds the change that answers a refusal. It loads at the first refusal."""
