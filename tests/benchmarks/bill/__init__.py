"""What a day of work is billed, for ama, its first release and pi."""
