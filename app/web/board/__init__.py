"""The read-only board, for people with a browser."""
