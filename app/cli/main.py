"""The command table. A command's module loads only when it runs, so that `--help` answers at once."""

import sys

from cyclopts import App

from incident_log.app.domain.errors import IncidentLogError

_COMMANDS = {
    "For people": {
        "list": ("people:list_incidents", "List or search incidents."),
        "show": ("people:show", "Show an incident with its timeline."),
        "open": ("people:open_incident", "Open an incident, and see similar ones."),
        "update": ("people:update", "Change, merge or reopen an incident."),
        "note": ("people:note", "Add a note to an incident's timeline."),
        "resolve": ("people:resolve", "Resolve an incident with its cause."),
        "stats": ("people:stats", "Show counts and durations."),
        "follow-ups": ("people:follow_ups", "List follow-ups."),
    },
    "Serving": {
        "serve": ("serve:serve", "Serve over HTTP."),
        "stdio": ("stdio:stdio", "Serve over stdio."),
        "demo": ("demo:demo", "Serve a throwaway log of invented incidents."),
    },
    "Access": {
        "token": ("tokens:token", "Print a locally signed token."),
        "rotate-secret": ("tokens:rotate_secret", "End every local token and board login."),
        "keys": ("keys:keys", "Create, list and revoke alert keys."),
    },
    "Data": {
        "import": ("importing:import_files", "Import history from files."),
        "export": ("exporting:export", "Write the whole log to stdout."),
        "backup": ("upkeep:backup", "Make a consistent copy of the log."),
        "redact": ("erasing:redact", "Remove the text on stdin from an incident."),
        "purge": ("erasing:purge", "Remove an incident and retire its handle."),
        "db": ("upkeep:db", "Upgrade the database."),
        "doctor": ("doctor:doctor", "Check settings, database, issuer and a token."),
    },
}


def build_app() -> App:
    app = App(name="incident-log", help="An incident log that AI agents and on-call engineers share.")
    for group, commands in _COMMANDS.items():
        for name, (target, summary) in commands.items():
            app.command(f"incident_log.app.cli.{target}", name=name, help=summary, group=group)
    return app


def main() -> None:
    try:
        build_app()()
    except IncidentLogError as error:
        print(f"incident-log: {error}", file=sys.stderr)
        sys.exit(1)
