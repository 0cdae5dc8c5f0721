"""Installs outside servers into .cache/real/ and runs each on a free loopback port."""
