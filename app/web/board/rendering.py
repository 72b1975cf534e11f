"""Pages as HTML. Users' text is escaped, and their Markdown can make neither markup nor a request."""

import contextlib
import re
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import unquote, urlsplit

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from incident_log.app.domain.times import minutes_between, parse_zone, show_minutes, show_time, utc_now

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
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_LINK.match(url))


class Renderer:
    """`notice` is shown on every page."""

    def __init__(self, site_url: str | None, notice: str | None) -> None:
        self._path = urlsplit(site_url or "").path
        self._markdown = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(str(__package__)), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        self._templates.globals |= {"notice": notice, "minutes_between": minutes_between}
        self._templates.filters |= {"span": show_minutes, "iso": show_time, "markdown": self.markdown}

    def base(self, request: Request) -> str:
        """What a reverse proxy or an outer app puts before our paths."""
        return self._path or str(request.scope.get("root_path", ""))

    def page(self, request: Request, name: str, status: int = 200, /, **values: Any) -> Response:
        zone, now = reader_zone(request), utc_now()

        def local(moment: datetime) -> datetime:
            return moment.astimezone(zone)

        common = {"base": self.base(request), "zone": str(zone), "now": now, "local": local}
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(common | values), status, HEADERS)

    def markdown(self, text: str) -> Markup:
        tokens = self._markdown.parse(text)
        for token in tokens:
            token.attrs.pop("style", None)  # A column's alignment, which the security policy would report.
            if token.type.startswith("heading_"):  # Under the page's own two levels.
                token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        return Markup(self._markdown.renderer.render(tokens, self._markdown.options, {}))


def reader_zone(request: Request) -> tzinfo:
    """The page's script puts the browser's zone in a cookie."""
    with contextlib.suppress(ValueError):
        return parse_zone(unquote(request.cookies.get("incident-log-zone", "UTC"))[:64])
    return UTC
