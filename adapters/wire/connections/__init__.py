"""Single connections to a server, direct or through a proxy."""
