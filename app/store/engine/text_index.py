"""Each database's own inverted index, over tokens that Python made: FTS5, or a tsvector with GIN.

Its key is an incident's position (see `domain.search.position`), which `documents` maps to the incident.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    TextClause,
    bindparam,
    case,
    cast,
    column,
    func,
    literal_column,
    select,
    table,
    text,
    union_all,
)
from sqlalchemy.types import UserDefinedType

from incident_log.app.store.tables import documents

# Every clause must match, each by any of its tokens. Tokens hold no quote, space or other ASCII symbol.
# The order changes no result, but a search is quickest with the rarest clause first.
Clauses = Sequence[Sequence[str]]
# Given an incident's id, the conditions that it must meet besides matching.
Conditions = Callable[[ColumnElement[Any]], Sequence[ColumnElement[bool]]]
# Position, incident id, and the tokens joined by spaces.
Row = tuple[int, int, str]

# Without the WHERE, SQLite would read the ON as part of a join.
_ADD_AMOUNTS = (
    "INSERT INTO search_terms (term, documents) SELECT key, CAST(value AS bigint) FROM {pairs} WHERE true"
    " ON CONFLICT (term) DO UPDATE SET documents = search_terms.documents + excluded.documents"
)
_FIRST, _BEFORE, _LIMIT = (bindparam(name, type_=BigInteger) for name in ("first", "before", "limit"))


class TextIndex(Hashable, Protocol):
    # Changes the number of documents that each term is in. `:amounts` is a JSON object.
    add_to_frequencies: TextClause

    def replace(self, db: Connection, old: Sequence[Row], new: Sequence[Row]) -> None:
        """Take out the old rows, as they were put in, and put in the new."""

    def tidy(self, db: Connection) -> None:
        """A small, bounded amount of upkeep, before a commit."""

    def expression(self, wanted: Clauses, unless: Clauses = ()) -> str:
        """The database's own syntax for: all of `wanted`, but not all of `unless`."""

    def latest(self, name: str, conditions: Conditions, *, many: bool) -> Select[Any]:
        """The `id` and `position` of the matches for the expression that is bound to `name`.

        They are the `:limit` highest positions from `:first` up to, and without, `:before`.
        `many` is a hint that this is more than a page.
        """


class SqliteIndex:
    _index = table("text_index", column("rowid", BigInteger))
    _MOST_NESTED = 10  # FTS5 refuses an expression that is nested too deeply.
    _ADD = text("INSERT INTO text_index (rowid, tokens) VALUES (:position, :tokens)")
    _REMOVE = text("INSERT INTO text_index (text_index, rowid, tokens) VALUES ('delete', :position, :tokens)")
    add_to_frequencies = text(_ADD_AMOUNTS.format(pairs="json_each(:amounts)"))

    def replace(self, db: Connection, old: Sequence[Row], new: Sequence[Row]) -> None:
        for statement, rows in ((self._REMOVE, old), (self._ADD, new)):
            # Sorted, because FTS5 writes out a new segment each time that a rowid is lower than the last.
            if values := [{"position": position, "tokens": tokens} for position, _, tokens in sorted(rows)]:
                db.execute(statement, values)

    def tidy(self, db: Connection) -> None:
        # Each commit adds a segment, which every search must look into. By itself, FTS5 lets 16 pile up on each level.
        db.exec_driver_sql("INSERT INTO text_index (text_index, rank) VALUES ('merge', 16)")

    def expression(self, wanted: Clauses, unless: Clauses = ()) -> str:
        return f"({self._all_of(wanted)}) NOT ({self._all_of(unless)})" if unless else self._all_of(wanted)

    def _all_of(self, clauses: Clauses) -> str:
        """Nested, so that a clause's list is read only where those before it match. A flat AND reads every list."""
        parts = ['("' + '" OR "'.join(clause) + '")' for clause in clauses]
        for _ in range(min(len(parts) - 2, self._MOST_NESTED)):
            # No incident has the token `none`. Without the NOT, FTS5 would flatten the brackets.
            parts[:2] = [f"({parts[0]} AND {parts[1]}) NOT none"]
        return " AND ".join(parts)

    def latest(self, name: str, conditions: Conditions, *, many: bool) -> Select[Any]:
        position, id = self._index.c.rowid, documents.c.incident_id
        return (
            select(id.label("id"), position.label("position"))
            # With `+ 0` the planner cannot look up rowids in the index, and so reads it once, in order.
            .join_from(self._index, documents, documents.c.position == position + 0)
            .where(literal_column("text_index").op("MATCH")(bindparam(name)))
            .where(position >= _FIRST, position < _BEFORE, *conditions(id))
            .order_by(position.desc())
            .limit(_LIMIT)
        )


class _TsQuery(UserDefinedType[str]):
    cache_ok = True

    def get_col_spec(self, **options: Any) -> str:
        return "tsquery"


class PostgresIndex:
    _index = table("text_index", column("position", BigInteger), column("incident_id", BigInteger), column("tokens"))
    _SAMPLE, _USUAL_SCAN, _LONG_SCAN = 400, 1_000, 8_000  # Rows.
    add_to_frequencies = text(_ADD_AMOUNTS.format(pairs="json_each_text(CAST(:amounts AS json))"))
    _ADD = text(
        "INSERT INTO text_index SELECT place, id, array_to_tsvector(string_to_array(tokens, ' '))"
        " FROM unnest(CAST(:positions AS bigint[]), CAST(:ids AS bigint[]), CAST(:tokens AS text[]))"
        " AS new (place, id, tokens)"
    )

    def replace(self, db: Connection, old: Sequence[Row], new: Sequence[Row]) -> None:
        if old:
            db.execute(self._index.delete().where(self._index.c.position.in_([row[0] for row in old])))
        if new:
            positions, ids, tokens = map(list, zip(*new, strict=True))
            db.execute(self._ADD, {"positions": positions, "ids": ids, "tokens": tokens})

    def tidy(self, db: Connection) -> None:
        """Nothing: autovacuum does it."""

    def expression(self, wanted: Clauses, unless: Clauses = ()) -> str:
        return f"({self._all_of(wanted)}) & !({self._all_of(unless)})" if unless else self._all_of(wanted)

    def _all_of(self, clauses: Clauses) -> str:
        return " & ".join("('" + "' | '".join(clause) + "')" for clause in clauses)

    def latest(self, name: str, conditions: Conditions, *, many: bool) -> Select[Any]:
        # GIN has no order, so it must collect every match. Common words therefore fill the page from a scan of
        # the latest rows. Only if that leaves room does the second half of the union run, on GIN.
        index = self._index.c
        # In a subquery the planner cannot see the words, so its plan does not depend on their statistics.
        query = select(cast(bindparam(name), _TsQuery())).scalar_subquery()
        in_range = select(index.position).where(index.position >= _FIRST, index.position < _BEFORE)
        in_range = in_range.order_by(index.position.desc()).correlate(None)
        rows = self._rows_worth_scanning(in_range.add_columns(index.tokens), query) if many else self._USUAL_SCAN
        scanned = in_range.add_columns(index.incident_id, index.tokens).limit(rows).subquery()
        last_scanned = in_range.offset(rows - 1).limit(1).scalar_subquery()
        recent = select(scanned.c.incident_id.label("id"), scanned.c.position)
        recent = recent.where(func.ts_match_vq(scanned.c.tokens, query), *conditions(scanned.c.incident_id))
        unindexed = index.position + 0  # Keeps the planner on GIN.
        matches = select(index.incident_id, unindexed.label("position")).where(index.tokens.op("@@")(query))
        matches = matches.where(last_scanned.is_not(None), unindexed >= _FIRST, unindexed < last_scanned)
        # With the offset the sort stays inside, and the conditions are tested only until the page is full.
        ordered = matches.order_by(unindexed.desc()).offset(0).subquery()
        older = select(ordered.c.incident_id, ordered.c.position).where(*conditions(ordered.c.incident_id))
        halves = (half.order_by(half.selected_columns.position.desc()).limit(_LIMIT) for half in (recent, older))
        return select(union_all(*halves).subquery()).limit(_LIMIT)

    def _rows_worth_scanning(self, latest_first: Select[Any], query: ColumnElement[Any]) -> ColumnElement[int]:
        """A long scan if a sample suggests that it gives enough matches, and otherwise a short one."""
        # Not the very latest rows, where the few open or just updated incidents gather.
        sample = latest_first.offset(self._SAMPLE).limit(self._SAMPLE).subquery()
        expected = func.count() * (self._LONG_SCAN // self._SAMPLE)
        rows = case((expected >= _LIMIT, self._LONG_SCAN), else_=self._SAMPLE)
        # As a CTE it is worked out once, however often it is used.
        chosen = select(rows.label("rows")).where(func.ts_match_vq(sample.c.tokens, query)).cte()
        return select(chosen.c.rows).scalar_subquery()
