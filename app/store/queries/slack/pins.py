"""The pins that wait to be read."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, select

from incident_log.app.domain.slack.models import SlackPin
from incident_log.app.store.tables import slack_pins as pins
from incident_log.app.store.transaction import Transaction


def add(tx: Transaction, pin: SlackPin) -> None:
    tx.insert_missing(pins, [asdict(pin)])


def next_due(tx: Transaction) -> SlackPin | None:
    return tx.fetch_one(SlackPin, select(pins).where(pins.c.due_at <= tx.now).order_by(pins.c.due_at).limit(1))


def postpone(tx: Transaction, pin: SlackPin, delay: timedelta, **values: Any) -> None:
    tx.db.execute(pins.update().where(_is(pin)).values(due_at=tx.now + delay, **values))


def remove(tx: Transaction, pin: SlackPin) -> None:
    tx.db.execute(pins.delete().where(_is(pin)))


def _is(pin: SlackPin) -> ColumnElement[bool]:
    return (pins.c.channel == pin.channel) & (pins.c.ts == pin.ts) & (pins.c.user_id == pin.user_id)
