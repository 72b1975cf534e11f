"""Incidents, with their timeline, follow-ups, postmortems and text index."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _columns(kind: Any, names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _incident_id(primary_key: bool = False) -> sa.Column[Any]:
    parent = sa.ForeignKey("incidents.id", ondelete="CASCADE")
    return sa.Column("incident_id", Id, parent, nullable=False, primary_key=primary_key, autoincrement=False)


def upgrade() -> None:
    counted = "incident entry follow_up announcement documents document_terms"
    counters = op.create_table("counters", _key("id", Id), *_columns(sa.BigInteger, counted))
    op.bulk_insert(counters, [{"id": 1, **dict.fromkeys(counted.split(), 0)}])
    _create_incidents()
    _create_details()
    _create_text_index()


def _create_incidents() -> None:
    # Long texts come last: SQLite reads a row from its start.
    op.create_table(
        "incidents",
        _key("id", Id),
        *_columns(sa.Text, "title severity worst_severity status"),
        *_columns(sa.Text, "outcome", nullable=True),
        *_columns(sa.Boolean, "drill"),
        *_columns(sa.BigInteger, "opened_at started_at updated_at"),
        *_columns(sa.BigInteger, "acknowledged_at mitigated_at resolved_at", nullable=True),
        *_columns(sa.Text, "services"),
        *_columns(sa.Text, "commander commander_key dedup_key", nullable=True),
        *_columns(sa.BigInteger, "duplicate_of", nullable=True),
        *_columns(sa.Integer, "version"),
        *_columns(sa.Boolean, "worked_on"),
        *_columns(sa.BigInteger, "alert_count"),
        *_columns(sa.Text, "set_by_people"),
        *_columns(sa.Text, "fingerprint cause fix summary", nullable=True),
    )
    op.create_index("incidents_by_start", "incidents", ["started_at", "id"])
    op.create_index("incidents_by_severity", "incidents", ["severity", "started_at", "id"])
    op.create_index("incidents_by_update", "incidents", ["updated_at"])
    for name, columns, where in [
        ("incidents_open", "started_at id", "status <> 'resolved'"),
        ("incidents_by_commander", "commander_key started_at id", "commander_key IS NOT NULL"),
        ("incidents_by_fingerprint", "fingerprint", "fingerprint IS NOT NULL"),
        ("incidents_by_duplicate", "duplicate_of", "duplicate_of IS NOT NULL"),
        ("incidents_by_dedup_key", "dedup_key id", "dedup_key IS NOT NULL"),
        ("one_open_incident_per_dedup_key", "dedup_key", "dedup_key IS NOT NULL AND status <> 'resolved'"),
    ]:
        op.create_index(
            name,
            "incidents",
            columns.split(),
            unique=name.startswith("one_"),
            sqlite_where=sa.text(where),
            postgresql_where=sa.text(where),
        )
    op.create_table("retired_handles", _key("id", Id), *_columns(sa.BigInteger, "retired_at"))


def _create_details() -> None:
    op.create_table(
        "services",
        _incident_id(primary_key=True),
        _key("name_key", sa.Text),
        *_columns(sa.BigInteger, "started_at"),
        sqlite_with_rowid=False,
    )
    op.create_index("services_by_name", "services", ["name_key", "started_at", "incident_id"])
    op.create_table(
        "timeline",
        _key("id", Id),
        _incident_id(),
        *_columns(sa.BigInteger, "at recorded_at"),
        *_columns(sa.Text, "kind actor"),
        *_columns(sa.Text, "issuer subject client_id via", nullable=True),
        *_columns(sa.Text, "text"),
    )
    op.create_index("timeline_by_incident", "timeline", ["incident_id", "at", "id"])
    op.create_table(
        "follow_ups",
        _key("id", Id),
        _incident_id(),
        *_columns(sa.Text, "title status"),
        *_columns(sa.Text, "owner owner_key", nullable=True),
        *_columns(sa.BigInteger, "due", nullable=True),
        *_columns(sa.Text, "url", nullable=True),
        *_columns(sa.BigInteger, "created_at updated_at"),
    )
    op.create_index("follow_ups_by_incident", "follow_ups", ["incident_id"])
    op.create_index("follow_ups_by_status", "follow_ups", ["status", "due"])
    op.create_table(
        "postmortems",
        _incident_id(primary_key=True),
        _key("revision", sa.Integer),
        *_columns(sa.Boolean, "final"),
        *_columns(sa.BigInteger, "saved_at"),
        *_columns(sa.Text, "saved_by markdown"),
    )


def _create_text_index() -> None:
    op.create_table("documents", _incident_id(primary_key=True), *_columns(sa.Text, "terms"))
    op.create_table("terms", _key("term", sa.Text), *_columns(sa.BigInteger, "documents"), sqlite_with_rowid=False)
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE text_index USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii)"
        )
    else:
        op.execute("CREATE TABLE text_index (incident_id bigint PRIMARY KEY, tokens tsvector NOT NULL)")
        # Every search reads the whole pending list, so it is kept as short as it can be.
        op.execute("CREATE INDEX text_index_tokens ON text_index USING gin (tokens) WITH (gin_pending_list_limit = 64)")
