"""What ama knows about vendors and their models, read from the JSON files in `data/`."""
