"""config.json and its kin: folders, parsing, schema, layers and editing."""
