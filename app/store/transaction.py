"""The unit of work: one use case's view of the database."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar

from sqlalchemy import Connection, Executable, Result, Table, select

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.times import utc_now
from incident_log.app.settings import Settings
from incident_log.app.store import visibility
from incident_log.app.store.engine.backend import Backend
from incident_log.app.store.tables import counters

T = TypeVar("T")
Counter = Literal[
    "incident",
    "entry",
    "follow_up",
    "announcement",
    "documents",
    "document_terms",
    "vector",
    "problem_change",
    "slack_entry",
    "slack_until",
]
_READ = select(*(column for column in counters.c if column.name != "id"))
_WRITE = counters.update()


class Counters:
    """The counters' row, read when it is first needed and written at the commit."""

    def __init__(self) -> None:
        self.stored: dict[str, int] = {}
        self.changed: dict[str, int] = {}


class Transaction:
    def __init__(
        self, db: Connection, backend: Backend, settings: Settings, viewer: Viewer, counters: Counters | None = None
    ) -> None:
        self.db = db
        self.backend = backend
        self.settings = settings
        self.viewer = viewer
        self.counters = counters or Counters()
        # Taken once the lock is held, so that times rise in the order of commits.
        self.now: datetime = utc_now()
        # The private incidents that were loaded, for the record of who read them.
        self.private_reads: set[int] = set()
        self._viewer_parameters = visibility.parameters(viewer)

    def for_viewer(self, viewer: Viewer) -> "Transaction":
        """The same database transaction, as another caller sees it. Callers who wait together share one."""
        return Transaction(self.db, self.backend, self.settings, viewer, self.counters)

    def select(self, query: Executable, parameters: Mapping[str, Any] | None = None) -> Result[*tuple[Any, ...]]:
        """Run a query, with the viewer bound for `visibility.is_visible`."""
        return self.db.execute(query, {**(parameters or {}), **self._viewer_parameters})

    def fetch(self, model: Callable[..., T], query: Executable, **parameters: Any) -> list[T]:
        """A model for each row, whose columns are its fields."""
        return [model(**row._asdict()) for row in self.select(query, parameters)]

    def fetch_one(self, model: Callable[..., T], query: Executable, **parameters: Any) -> T | None:
        return next(iter(self.fetch(model, query, **parameters)), None)

    def execute_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        """Run a statement once for each row, if there is any."""
        if rows:
            self.db.execute(statement, rows)

    def insert(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Every row must have the same columns."""
        if rows:
            self.backend.insert_rows(self.db, table, rows)

    def insert_missing(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """As `insert`, but a row whose key is there already is left out."""
        self.execute_each(self.backend.insert(table).on_conflict_do_nothing(), rows)

    def count(self, counter: Counter) -> int:
        if not self.counters.stored:
            self.counters.stored = self.db.execute(_READ).one()._asdict()
        return self.counters.changed.get(counter, self.counters.stored[counter])

    def add(self, counter: Counter, amount: int = 1) -> int:
        """Raise a counter. Its new value is an id that was never given before."""
        value = self.counters.changed[counter] = self.count(counter) + amount
        return value

    def write_counters(self) -> None:
        if self.counters.changed:
            self.db.execute(_WRITE, self.counters.stored | self.counters.changed)

    def commit(self) -> None:
        if self.counters.changed:
            self.backend.text_index.tidy(self.db)
        self.write_counters()
        self.db.commit()
