"""Our messages in threads: those to send, and the addresses of those that were sent."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select

from incident_log.app.domain.slack.models import SlackCard, SlackReply
from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.tables import slack_replies as replies
from incident_log.app.store.transaction import Transaction


def every(tx: Transaction) -> list[SlackReply]:
    return tx.fetch(SlackReply, select(replies))


def add(tx: Transaction, card: SlackCard, **fields: Any) -> None:
    # The id marks the message in Slack, so it must not come again after a deletion or a restore.
    last = tx.db.scalar(select(func.max(replies.c.id)).where(_of(card))) or 0
    number = max(to_microseconds(tx.now), last + 1)
    tx.insert(replies, [asdict(SlackReply(id=number, incident_id=card.incident_id, channel=card.channel, **fields))])


def next_to_send(tx: Transaction, card: SlackCard) -> SlackReply | None:
    return _first(tx, _of(card) & replies.c.text.is_not(None))


def next_to_delete(tx: Transaction, card: SlackCard) -> SlackReply | None:
    return _first(tx, _of(card) & replies.c.withdrawn)


def mark_sent(tx: Transaction, reply: SlackReply, ts: str) -> None:
    tx.db.execute(replies.update().where(_of(reply), replies.c.id == reply.id).values(ts=ts, text=None))


def remove(tx: Transaction, reply: SlackReply) -> None:
    tx.db.execute(replies.delete().where(_of(reply), replies.c.id == reply.id))


def remove_unsent(tx: Transaction, card: SlackCard) -> None:
    tx.db.execute(replies.delete().where(_of(card), replies.c.text.is_not(None)))


def withdraw(tx: Transaction, number: int) -> set[int]:
    """Mark for deletion those that are about an incident or quote it. Gives the incidents whose cards they go with."""
    which = or_(replies.c.incident_id == number, replies.c.quoted_id == number)
    marking = replies.update().where(which).values(withdrawn=True, text=None).returning(replies.c.incident_id)
    return set(tx.db.scalars(marking))


def _of(owner: SlackCard | SlackReply) -> ColumnElement[bool]:
    return (replies.c.incident_id == owner.incident_id) & (replies.c.channel == owner.channel)


def _first(tx: Transaction, condition: ColumnElement[bool]) -> SlackReply | None:
    return tx.fetch_one(SlackReply, select(replies).where(condition).order_by(replies.c.id).limit(1))
