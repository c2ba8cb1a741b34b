"""A course's Markdown, and our own messages, as HTML. Markup in either stays text."""

import json
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from dltlab.ui.parts.shortcuts import shortcut_for

_CODE = re.compile(r"`([^`\n]+)`")
_COLOURED = ("python", "sql", "json", "yaml", "toml")
_BUTTON = Markup('<button type="button" class="shortcut" data-act="{}"><code>{}</code></button>')


def message(text: str) -> Markup:
    """Only backticks mean anything."""
    pieces = enumerate(_CODE.split(text))
    return Markup().join(code(piece) if position % 2 else piece for position, piece in pieces)


def code(text: str) -> Markup:
    if shortcut := shortcut_for(text):
        return _BUTTON.format(json.dumps(shortcut), text)
    return Markup("<code>{}</code>").format(text)


def coloured(source: str, language: str | None) -> Markup:
    name = (language or "").lower()
    lexer = get_lexer_by_name(name if name in _COLOURED else "text", stripnl=False)
    return Markup(highlight(source, lexer, HtmlFormatter(nowrap=True)).removesuffix("\n"))


def markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:  # the page has the one h1
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _inline_code(_: object, tokens: Sequence[Token], position: int, *__: object) -> str:
    return str(code(tokens[position].content))


def _fence(_: object, tokens: Sequence[Token], position: int, *__: object) -> str:
    language, source = tokens[position].info.strip(), tokens[position].content.rstrip()
    if language == "sh":
        lines = Markup("\n").join(map(code, re.split(r"(?<!\\)\n", source)))
        return f'<pre class="commands">{lines}</pre>'
    rows = "".join(f"<span>{line}\n</span>" for line in coloured(source, language).split("\n"))
    return f'<pre class="source"><code>{rows}</code></pre>'


# No HTML, and no picture, which would be fetched from wherever the course says.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_MARKDOWN.add_render_rule("code_inline", _inline_code)
_MARKDOWN.add_render_rule("fence", _fence)
