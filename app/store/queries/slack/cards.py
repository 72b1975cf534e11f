"""Cards: where each is, and which are due."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, case, literal_column, or_, select

from incident_log.app.domain.slack import rules
from incident_log.app.domain.slack.models import SlackCard
from incident_log.app.store.queries.slack import replies
from incident_log.app.store.tables import slack_cards as cards
from incident_log.app.store.transaction import Transaction

# Due whatever the clock says.
_AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)
# As the partial index has it.
_IS_TIED: ColumnElement[bool] = literal_column("tied")
_MAY_BE_POSTED = or_(cards.c.ts.is_not(None), cards.c.attempts > 0)


def every(tx: Transaction) -> list[SlackCard]:
    return tx.fetch(SlackCard, select(cards))


def find(tx: Transaction, number: int, channel: str) -> SlackCard | None:
    return tx.fetch_one(SlackCard, select(cards).where(cards.c.incident_id == number, cards.c.channel == channel))


def of_incidents(tx: Transaction, numbers: Collection[int]) -> list[SlackCard]:
    return tx.fetch(SlackCard, select(cards).where(cards.c.incident_id.in_(numbers)))


def posted_as(tx: Transaction, channel: str, ts: str) -> SlackCard | None:
    return tx.fetch_one(SlackCard, select(cards).where(cards.c.channel == channel, cards.c.ts == ts))


def tied_to(tx: Transaction, channel: str) -> SlackCard | None:
    return tx.fetch_one(SlackCard, select(cards).where(cards.c.channel == channel, _IS_TIED))


def any_in(tx: Transaction, channel: str) -> bool:
    return tx.db.scalar(select(cards.c.channel).where(cards.c.channel == channel).limit(1)) is not None


def due_channels(tx: Transaction) -> set[str]:
    return set(tx.db.scalars(select(cards.c.channel).where(cards.c.due_at <= tx.now)))


def next_due(tx: Transaction, channel: str) -> SlackCard | None:
    # `|| ''` keeps the planner on the few cards that are due, and off all those of the channel.
    due = select(cards).where(cards.c.due_at <= tx.now, cards.c.channel.concat("") == channel)
    return tx.fetch_one(SlackCard, due.order_by(cards.c.priority, cards.c.due_at, cards.c.incident_id).limit(1))


def failing(tx: Transaction) -> list[SlackCard]:
    return tx.fetch(SlackCard, select(cards).where(cards.c.due_at.is_not(None), cards.c.last_error.is_not(None)))


def find_or_add(tx: Transaction, number: int, channel: str) -> SlackCard:
    if not (card := find(tx, number, channel)):
        card = SlackCard(incident_id=number, channel=channel, created_at=tx.now, priority=rules.LAST)
        tx.insert(cards, [asdict(card)])
    return card


def update(tx: Transaction, card: SlackCard, **values: Any) -> None:
    tx.db.execute(cards.update().where(_is(card)).values(values))


def make_due(tx: Transaction, card: SlackCard, priority: int) -> None:
    _make_due(tx, _is(card), priority)


def renew_all(tx: Transaction) -> None:
    _make_due(tx, _MAY_BE_POSTED, rules.LAST)


def renew_open(tx: Transaction) -> None:
    """Look again at each card that may show other incidents and changes. Those are the ones that stay scheduled."""
    _make_due(tx, cards.c.due_at.is_not(None) & _MAY_BE_POSTED, rules.FIRST)


def withdraw(tx: Transaction, number: int) -> None:
    """Have an incident's text taken out of Slack, or written again as it is now."""
    _make_due(tx, cards.c.incident_id.in_({number, *replies.withdraw(tx, number)}), rules.FIRST)
    renew_open(tx)


def _make_due(tx: Transaction, which: ColumnElement[bool], priority: int) -> None:
    better = case((cards.c.priority > priority, priority), else_=cards.c.priority)
    tx.db.execute(cards.update().where(which).values(due_at=_AT_ONCE, priority=better, version=cards.c.version + 1))


def _is(card: SlackCard) -> ColumnElement[bool]:
    return (cards.c.incident_id == card.incident_id) & (cards.c.channel == card.channel)
