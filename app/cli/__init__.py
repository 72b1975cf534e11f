"""The `incident-log` command."""
