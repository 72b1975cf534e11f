"""FastMCP middleware, one layer a file. Knows nothing of incidents."""
