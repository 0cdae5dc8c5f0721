"""Keys and logins at rest."""
