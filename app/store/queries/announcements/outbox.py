"""Announcements that are still to be delivered, and the leases that let one process at a time deliver them."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import bindparam, func, select

from incident_log.app.domain.announcements import events
from incident_log.app.domain.incidents.changeset import Changeset
from incident_log.app.domain.incidents.models import Incident
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.domain.text import compact_json
from incident_log.app.domain.views import Json
from incident_log.app.domain.vocabulary import WEBHOOK
from incident_log.app.store.queries.slack import cards
from incident_log.app.store.tables import leases, outbox
from incident_log.app.store.transaction import Transaction

# The channel whose messages the Slack app takes, and puts in its cards' threads.
SLACK_APP = "slack-app"
LONGEST_BACKOFF = timedelta(minutes=10)
# A first attempt is due whatever the clock says.
_AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)
# How far replicas' clocks may differ. A stored time that is further ahead means that our clock has stepped back.
_CLOCK_TOLERANCE = timedelta(seconds=10)

_earlier = outbox.alias()
_HAS_EARLIER = select(_earlier.c.id).where(
    _earlier.c.incident_id == outbox.c.incident_id, _earlier.c.channel == outbox.c.channel, _earlier.c.id < outbox.c.id
)
# Only an incident's oldest message may go, so that none overtakes another.
_FIRST_IN_LINE = (
    select(outbox)
    .where(outbox.c.channel == bindparam("channel"), _HAS_EARLIER.limit(1).scalar_subquery().is_(None))
    .order_by(outbox.c.next_attempt_at, outbox.c.id)
    .limit(1)
)
_DUE = _FIRST_IN_LINE.where(outbox.c.next_attempt_at <= bindparam("time"))
_TOO_FAR_AHEAD = _FIRST_IN_LINE.where(outbox.c.next_attempt_at > bindparam("time"))
_NEXT_CHANNEL = select(func.min(outbox.c.channel)).where(outbox.c.channel > bindparam("after"))
_RETRY_TIME = (
    select(outbox.c.next_attempt_at)
    .where(outbox.c.incident_id == bindparam("incident"), outbox.c.channel == bindparam("channel"))
    .order_by(outbox.c.id)
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Message:
    id: int
    incident_id: int
    channel: str
    message_id: str
    payload: str
    created_at: datetime
    next_attempt_at: datetime
    attempts: int
    last_error: str | None


def announce(tx: Transaction, changeset: Changeset, survivor: int | None) -> None:
    """Store the messages about a change, unless the incident is private."""
    incident = changeset.incident
    channels = events.channels_for(changeset, tx.settings.announcement_channels)
    if _is_slack_app_on(tx):
        channels.append(SLACK_APP)
    if channels and not incident.private:
        _store(tx, incident.id, channels, events.bodies(changeset, survivor))


def announce_follow_up(tx: Transaction, incident: Incident, before: FollowUp | None, item: FollowUp) -> None:
    """Tell the webhook of a follow-up that is new or has just been closed, if it asks for those."""
    if incident.private or not (tx.settings.webhook_follow_ups and tx.settings.webhook_url):
        return
    verbs = [] if before else ["created"]
    if item.status != "open" and (before is None or before.status == "open"):
        verbs.append("closed")
    bodies = [events.follow_up_body(item, incident, verb, tx.viewer.actor.name, tx.now) for verb in verbs]
    _store(tx, incident.id, [WEBHOOK], bodies)


def _is_slack_app_on(tx: Transaction) -> bool:
    """A server with the app says so in the database, so that other processes need none of its settings."""
    until = tx.count("slack_until")
    if tx.settings.slack_channel or until > tx.now.timestamp():
        return True
    if until:  # It has been switched off, and nobody will come for what is waiting.
        remove_older(tx, SLACK_APP, than=tx.now)
        tx.add("slack_until", -until)
    return False


def _store(tx: Transaction, number: int, channels: Sequence[str], bodies: Sequence[Json]) -> None:
    if not bodies:
        return
    # A message waits as long as the one before it, so that finding the next due one need not step over it.
    due = {each: tx.db.scalar(_RETRY_TIME, {"incident": number, "channel": each}) or _AT_ONCE for each in channels}
    messages = []
    for event in bodies:
        message_id, payload = f"msg_{uuid.uuid4().hex}", compact_json(event)
        messages += [
            Message(
                id=tx.add("announcement"),
                incident_id=number,
                channel=channel,
                message_id=message_id,
                payload=payload,
                created_at=tx.now,
                next_attempt_at=at,
                attempts=0,
                last_error=None,
            )
            for channel, at in due.items()
        ]
    insert(tx, messages)


def waiting_channels(tx: Transaction) -> list[str]:
    """The channels that have a message, at one step in the index for each."""
    names = [""]
    while name := tx.db.scalar(_NEXT_CHANNEL, {"after": names[-1]}):
        names.append(name)
    return names[1:]


def next_due(tx: Transaction, channel: str) -> Message | None:
    """The message to send next. First attempts go before retries, which could otherwise keep them waiting."""
    for query, time in ((_DUE, tx.now), (_TOO_FAR_AHEAD, tx.now + LONGEST_BACKOFF + _CLOCK_TOLERANCE)):
        if message := tx.fetch_one(Message, query, channel=channel, time=time):
            return message
    return None


def drop(tx: Transaction, number: int) -> None:
    """Remove what is waiting about an incident, and withdraw what the Slack app has posted."""
    tx.db.execute(outbox.delete().where(outbox.c.incident_id == number))
    cards.withdraw(tx, number)


def take(tx: Transaction, channel: str, most: int) -> list[Message]:
    """Remove a channel's oldest messages, and give them."""
    oldest = tx.fetch(Message, select(outbox).where(outbox.c.channel == channel).order_by(outbox.c.id).limit(most))
    tx.db.execute(outbox.delete().where(outbox.c.id.in_([each.id for each in oldest])))
    return oldest


def remove(tx: Transaction, message: Message) -> None:
    tx.db.execute(outbox.delete().where(outbox.c.id == message.id))


def remove_older(tx: Transaction, channel: str, than: datetime) -> int:
    """Gives how many there were."""
    return tx.db.execute(outbox.delete().where(outbox.c.channel == channel, outbox.c.created_at < than)).rowcount


def postpone(tx: Transaction, message: Message, delay: timedelta, error: str) -> None:
    """Count a failed attempt. The incident's later messages wait with it."""
    failed = {"attempts": outbox.c.attempts + 1, "last_error": error}
    tx.db.execute(outbox.update().where(outbox.c.id == message.id).values(failed))
    in_line = (outbox.c.incident_id == message.incident_id, outbox.c.channel == message.channel)
    tx.db.execute(outbox.update().where(*in_line).values(next_attempt_at=tx.now + delay))


def backlog(tx: Transaction) -> list[tuple[int, Message]]:
    """For each channel with a backlog: its size and its oldest message."""
    sizes = select(func.count().label("size"), func.min(outbox.c.id).label("id")).group_by(outbox.c.channel).subquery()
    rows = tx.db.execute(
        select(sizes.c.size, outbox).join(outbox, outbox.c.id == sizes.c.id).order_by(outbox.c.channel)
    )
    return [(size, Message(*message)) for size, *message in rows]


def of_incident(tx: Transaction, number: int) -> list[Message]:
    return tx.fetch(Message, select(outbox).where(outbox.c.incident_id == number))


def insert(tx: Transaction, messages: Sequence[Message]) -> None:
    tx.insert(outbox, [asdict(message) for message in messages])


def is_leased(tx: Transaction, name: str, unless_by: str = "") -> bool:
    """Whether another holder's lease is running."""
    running = (leases.c.since <= tx.now + _CLOCK_TOLERANCE, leases.c.until > tx.now)
    query = select(leases.c.name).where(leases.c.name == name, leases.c.holder != unless_by, *running)
    return tx.db.scalar(query) is not None


def set_lease(tx: Transaction, name: str, holder: str, length: timedelta) -> None:
    tx.db.execute(leases.delete().where(leases.c.name == name))
    if length:
        tx.db.execute(leases.insert().values(name=name, holder=holder, since=tx.now, until=tx.now + length))


def release_leases(tx: Transaction, holder: str) -> None:
    tx.db.execute(leases.delete().where(leases.c.holder == holder))
