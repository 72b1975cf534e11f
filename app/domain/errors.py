"""Errors classed by who can fix them. Their text is ours, and is safe to show word for word."""


class IncidentLogError(Exception):
    """An error with a message written for the person or model who meets it."""


class Refusal(IncidentLogError):
    """The caller can fix it, by changing the request."""


class NotFound(Refusal):
    """The handle names nothing."""


class Unavailable(IncidentLogError):
    """The database cannot serve now. The same request may work later."""


class SetupError(IncidentLogError):
    """The operator can fix it, by changing a setting or the database."""
