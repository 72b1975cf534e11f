"""Pages as HTML. Users' text is escaped, and the security policy lets nothing of theirs run or load."""

import contextlib
import functools
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from incident_log.app.domain.times import minutes_between, parse_zone, show_minutes, show_time, utc_now

if TYPE_CHECKING:
    import jinja2

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    # With no-referrer, a browser sends our own forms with the Origin `null`, which is refused.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Renderer:
    """`notice` is shown on every page."""

    def __init__(self, site_url: str | None, notice: str | None) -> None:
        self._path = urlsplit(site_url or "").path
        self._notice = notice

    @functools.cached_property
    def _templates(self) -> "jinja2.Environment":
        """Loaded for the first page, since many servers never show one."""
        import jinja2

        from incident_log.app.web.board.markdown import inert_html

        loader = jinja2.PackageLoader(str(__package__))
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        templates.globals |= {"notice": self._notice, "minutes_between": minutes_between}
        templates.filters |= {"span": show_minutes, "iso": show_time, "markdown": inert_html}
        return templates

    def base(self, request: Request) -> str:
        """What a reverse proxy or an outer app puts before our paths."""
        return self._path or str(request.scope.get("root_path", ""))

    def page(self, request: Request, name: str, status: int = 200, /, **values: Any) -> Response:
        zone, now = reader_zone(request), utc_now()

        def local(moment: datetime) -> datetime:
            return moment.astimezone(zone)

        common = {"base": self.base(request), "zone": str(zone), "now": now, "local": local}
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(common | values), status, HEADERS)


def reader_zone(request: Request) -> tzinfo:
    """The page's script puts the browser's zone in a cookie."""
    with contextlib.suppress(ValueError):
        return parse_zone(unquote(request.cookies.get("incident-log-zone", "UTC"))[:64])
    return UTC
