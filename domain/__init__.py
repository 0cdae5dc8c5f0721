"""Rules and values. Standard library only: no I/O and no clock."""
