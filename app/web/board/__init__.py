"""The board: read-only pages for people."""
