"""What the use cases need from outside. Each docstring binds the adapter and its fake."""
