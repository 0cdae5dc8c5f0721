"""Reports as lines of plain text that fit 80 columns and need no colour."""
