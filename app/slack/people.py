"""Who a Slack user is to the log, and how they are answered."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.erasure import credentials
from incident_log.app.domain.errors import Forbidden, IncidentLogError, NextStep, Refusal
from incident_log.app.domain.incidents.models import Actor
from incident_log.app.domain.incidents.warnings import joined
from incident_log.app.domain.text import NAME_LIMIT, one_line
from incident_log.app.domain.views import Json
from incident_log.app.slack import blocks
from incident_log.app.slack.api import Api, SlackError
from incident_log.app.usecases.log import READ_ONLY_MESSAGE, Log
from incident_log.auth.scopes import ALL, ONLY_READ
from incident_log.logs import log_event, log_failure

# Counts a call under a key, and gives the seconds to wait if it is over the limit.
RateLimit = Callable[[str], Awaitable[int | None]]

_ENDINGS = {
    NextStep.SEARCH_FIRST: ". See the open ones with /incident list.",
    NextStep.SEARCH_FOR_ANOTHER: ". See the open ones with /incident list.",
    NextStep.RESOLVE_SURVIVOR: ". Resolve that one, on its own card.",
    NextStep.CORRECT_RESOLUTION: ". To correct or reopen it, use the board.",
}
_OUTSIDERS = {
    "deleted": "Deactivated accounts",
    "is_bot": "Bots",
    "is_restricted": "Guests",
    "is_ultra_restricted": "Guests",
    "is_stranger": "People from another workspace",
}
_SECTIONS_IN_A_MESSAGE = 4


@dataclass(frozen=True, slots=True)
class Workspace:
    """What every handler needs."""

    log: Log
    api: Api
    rate_limit: RateLimit

    async def name_of(self, user: Json) -> str:
        """A full member's name in the log. Raises Forbidden for anyone else."""
        teams = {user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ())}
        kinds = [kind for flag, kind in _OUTSIDERS.items() if user.get(flag)]
        if kinds or (await self.api.identity())["team_id"] not in teams:
            raise Forbidden(f"{kinds[0] if kinds else _OUTSIDERS['is_stranger']} cannot use the incident log.")
        if not (email := _email(user)):
            raise Forbidden("Slack gives no confirmed email address for you, so the incident log cannot let you in.")
        return email.partition("@")[0] if self.log.settings.slack_names == "short" else email

    async def viewer(self, user_id: str) -> Viewer:
        """Asks Slack each time, so that a deactivation counts at once. The viewer is in no audience."""
        settings, user = self.log.settings, await self.api.user(user_id, fresh=True)
        actor = Actor(await self.name_of(user), issuer="slack", subject=user_id, via="slack")
        if {"*", _email(user)}.isdisjoint(settings.slack_users or ()):
            raise Forbidden(f"{_email(user)} is not among this log's users (INCIDENTS_SLACK_USERS). Ask its operator.")
        if wait := await self.rate_limit(f"slack:{user_id}"):
            raise Refusal(f"Rate limit reached. Wait {wait} seconds, then try again.")
        return Viewer(actor, ONLY_READ if settings.read_only else ALL, READ_ONLY_MESSAGE)


@dataclass(frozen=True, slots=True)
class Asker:
    """The person behind one command, press, form or pin, and where they did it."""

    workspace: Workspace
    user_id: str
    channel: str
    response_url: str | None = None
    # Where an answer is shown, if there is no response_url.
    thread_ts: str | None = None

    async def act(self, work: Callable[[Viewer], Awaitable[str | list[Json] | None]], typed: str = "") -> None:
        """Do it as this person, and tell them the outcome. If it fails, they get back what they `typed`."""
        try:
            answer = await work(await self.workspace.viewer(self.user_id))
        except (Exception, asyncio.CancelledError) as error:
            answer = explain(error) + (f"\n\nYour text:\n{typed}" if typed else "")
        if answer:
            await self.tell(answer)

    async def tell(self, answer: str | list[Json]) -> None:
        """For their eyes only. Where that fails, as when a form was open for too long, it is a direct message."""
        if isinstance(answer, list):
            messages = [answer]
        else:
            parts = blocks.sections(answer)
            messages = [parts[at : at + _SECTIONS_IN_A_MESSAGE] for at in range(0, len(parts), _SECTIONS_IN_A_MESSAGE)]
        api = self.workspace.api
        for message in map(blocks.message, messages):
            try:
                if self.response_url:
                    await api.respond(self.response_url, message)
                else:
                    where = {"channel": self.channel, "user": self.user_id, "thread_ts": self.thread_ts}
                    await api.call("chat.postEphemeral", **where, **message)
            except SlackError:
                try:
                    await api.call("chat.postMessage", channel=self.user_id, **message)
                except SlackError as error:
                    log_event(logging.WARNING, "slack_answer_failed", user=self.user_id, cause=error.cause)


def explain(error: BaseException) -> str:
    """An error in words for Slack. An unexpected one is only logged, since its text could hold anything."""
    if isinstance(error, Refusal):
        return error.worded(_ENDINGS)
    if isinstance(error, IncidentLogError):
        return str(error)
    if isinstance(error, asyncio.CancelledError):
        return "The server is stopping, so this may not be saved. Try again, as a repeat does no harm."
    return f"That failed. Reference: {log_failure(error)}"


def with_warnings(done: str, handle: str, typed: str, warning: str | None = None) -> str:
    """What was done, and anything that the writer should know about it."""
    return joined(done, warning, credentials.warning([typed], handle)) or ""


def _email(user: Json) -> str:
    email = user.get("profile", {}).get("email") if user.get("is_email_confirmed", True) else None
    return one_line(email or "").lower()[:NAME_LIMIT]
