"""Sessions as append-only JSONL files."""
