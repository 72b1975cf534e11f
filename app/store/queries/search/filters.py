"""The filters of a search or of statistics, as SQL whose shape depends only on which are given.

These conditions test one incident. `search.scope` uses the text index to find the incidents that pass them.
"""

from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from sqlalchemy import ColumnElement, Text, and_, bindparam, func, select

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.commands import Command
from incident_log.app.domain.search import facets
from incident_log.app.store.tables import IS_OPEN, documents, incidents, services, timeline
from incident_log.app.store.visibility import is_visible

Shape = frozenset[str]


def _has_facet(kind: str) -> ColumnElement[bool]:
    return documents.c.facets.contains(bindparam(f"{kind}_token"))


def _in_document(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(condition).where(documents.c.incident_id == incidents.c.id).correlate(incidents).scalar_subquery()


_WROTE_A_VISIBLE_LINK = select(timeline.c.id).where(
    timeline.c.incident_id == documents.c.incident_id,
    documents.c.facets.contains("@" + timeline.c.about.cast(Text) + ":" + bindparam("linker_token", type_=Text)),
    is_visible(timeline.c.about),
)
_HAS_SERVICE = select(services.c.incident_id).where(
    services.c.incident_id == incidents.c.id, services.c.name_key == bindparam("service")
)
_CONDITIONS: dict[str, Any] = {
    "open": IS_OPEN,
    "resolved": incidents.c.status == "resolved",
    "status": and_(IS_OPEN, incidents.c.status == bindparam("status")),
    "severity": incidents.c.severity == bindparam("severity"),
    "service": _HAS_SERVICE.exists(),
    "commander": incidents.c.commander_key == bindparam("commander"),
    "since": incidents.c.started_at >= bindparam("since"),
    "until": incidents.c.started_at < bindparam("until"),
    "updated_since": incidents.c.updated_at >= bindparam("updated_since"),
    "label": _in_document(_has_facet("label")),
    "postmortem": _in_document(_has_facet("postmortem")),
    "has_postmortem": _in_document(_has_facet("draft") | _has_facet("final")),
    "needs_postmortem": ~incidents.c.drill
    & func.coalesce(incidents.c.outcome, "").not_in(["duplicate", "false_alarm"]),
    "involving": _in_document(_has_facet("involving") | (_has_facet("linker") & _WROTE_A_VISIBLE_LINK.exists())),
}


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Each one that is a text is a kind of facet: see `domain.search.facets`."""

    status: str | None = None
    severity: str | None = None
    service: str | None = None
    commander: str | None = None
    label: str | None = None
    involving: str | None = None
    # `missing`, `draft`, `final`, or `written` for either of the last two.
    postmortem: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    updated_since: datetime | None = None

    @classmethod
    def of(cls, command: Command, viewer: Viewer) -> Self:
        """The filters among a command's arguments. `me` is the viewer."""
        given = {name: value for name, value in vars(command).items() if name in _NAMES}
        for name in ("commander", "involving"):
            given[name] = viewer.name_for(given.get(name))
        return cls(**given)

    @cached_property
    def _given(self) -> dict[str, Any]:
        return {name: value for name in _NAMES if (value := getattr(self, name))}

    @cached_property
    def _tokens(self) -> list[dict[str, str]]:
        texts = {name: value for name, value in self._given.items() if isinstance(value, str)}
        return [_tokens_for(name, text) for name, text in texts.items()]

    def clauses(self) -> list[list[str]]:
        """For each filter but the times, the tokens of which an incident must have one."""
        return [list(tokens.values()) for tokens in self._tokens]

    def parameters(self) -> dict[str, Any]:
        """The values for `conditions`."""
        values = {name: value.casefold() if isinstance(value, str) else value for name, value in self._given.items()}
        return values | {f"{kind}_token": token for tokens in self._tokens for kind, token in tokens.items()}

    def shape(self) -> Shape:
        given = set(self._given)
        if self.status in ("open", "resolved"):
            given = given - {"status"} | {self.status}
        if self.postmortem == "written":
            given = given - {"postmortem"} | {"has_postmortem"}
        elif self.postmortem == "missing":
            given.add("needs_postmortem")
        return frozenset(given)


_NAMES = [field.name for field in fields(Filters)]
NO_FILTERS = Filters()


def _tokens_for(name: str, text: str) -> dict[str, str]:
    """The tokens of which a filter asks for one, by their names in `_has_facet`."""
    if (name, text) == ("postmortem", "written"):
        return {state: facets.token(name, state) for state in ("draft", "final")}
    kinds = ("involving", "linker") if name == "involving" else (name,)
    return {kind: facets.token(kind, text) for kind in kinds}


def conditions(shape: Shape) -> list[ColumnElement[bool]]:
    return [condition for name, condition in _CONDITIONS.items() if name in shape]


def has_table_index(shape: Shape) -> bool:
    """Whether an index of `incidents` gives just those that pass, in the order of `started_at`."""
    return shape - {"since", "until"} in (set(), {"open"}, {"severity"}, {"commander"})
