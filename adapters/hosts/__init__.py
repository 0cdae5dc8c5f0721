"""Running code that others wrote: host modules, and their functions as tools."""
