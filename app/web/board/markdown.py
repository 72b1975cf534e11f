"""A postmortem's Markdown as HTML that can make neither markup of its own nor a request."""

from markdown_it import MarkdownIt
from markupsafe import Markup


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


_MARKDOWN = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")


def inert_html(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the security policy would report.
        if token.type.startswith("heading_"):  # Under the page's own two levels.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
