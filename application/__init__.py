"""Use cases. They reach the outside world only through `ports`."""
