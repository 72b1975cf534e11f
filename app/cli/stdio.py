"""`stdio`."""

from incident_log.app.server import create_server


def stdio() -> None:
    """Serve MCP on stdin and stdout, to a client that starts this command."""
    create_server().run("stdio")
