"""Who is calling. Knows nothing of incidents."""
