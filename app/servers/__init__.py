"""The mounted sub-servers and what they share."""
