"""Restoring the rows that belong to no incident."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Table

from incident_log.app.domain.access.tokens import LocalToken, Revocation
from incident_log.app.domain.alerts.models import AlertKey
from incident_log.app.domain.imports.record import Origin
from incident_log.app.domain.incidents.models import RetiredHandle
from incident_log.app.domain.slack.models import SlackCard, SlackReply
from incident_log.app.store import tables
from incident_log.app.store.transaction import Transaction

# Each of these models has one field for each column of its table.
_TABLES: dict[Any, Table] = {
    AlertKey: tables.alert_keys,
    RetiredHandle: tables.retired_handles,
    Origin: tables.imports,
    LocalToken: tables.local_tokens,
    Revocation: tables.revocations,
    SlackCard: tables.slack_cards,
    SlackReply: tables.slack_replies,
}


def insert_missing(tx: Transaction, items: Sequence[Any]) -> None:
    for model, table in _TABLES.items():
        tx.insert_missing(table, [asdict(item) for item in items if isinstance(item, model)])
