"""The prompt cache of one session. `keeper.py` is the way in."""
