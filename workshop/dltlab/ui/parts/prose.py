"""A course's Markdown, and our own messages, as HTML. Markup in either stays text."""

import json
import re
import shlex
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from dltlab.course.passages import for_view
from dltlab.ui.parts.steps import Step, step_for

_NAME_PART = r"(?:`[^`\n]+`|\w+)"
# A table's name may have backticks of its own.
_CODE = re.compile(rf"`((?:{_NAME_PART}\.)*{_NAME_PART}|[^`\n]+)`")
_FIRST_SENTENCE = re.compile(r"(`[^`\n]+`|[^`])*?\. ")
# What may be a step though it has no backticks.
_BARE_STEP = re.compile(r"(?<![\w-])(--[a-z][a-z-]*|Ctrl-C|DLTLAB_[A-Z_]+)")
_RUN_AGAIN = re.compile(r"(?<=\b[Rr]un) the command(?= again)")
# In a message these lead up to a user's names, which may look like anything.
_LIST_OF_NAMES = re.compile(r"\b(mean|has|one of|are|from|takes|holds|reads|returns|named) $")
_NEXT_IN_LIST = (", ", " or ", " and ")
# A command that the page has started names itself so in its own sentences, and never in a cell.
_OWN_COMMAND = re.compile(f"`{re.escape(shlex.quote(sys.executable))} -m (dltlab [^`\n]+)`")
_COLOURED = ("python", "sql", "json", "yaml", "toml")
_SHELLS = ("sh", "bash", "shell")
_BUTTON = Markup('<button type="button" class="{}" data-act="{}">{}</button>')


def message(text: str) -> Markup:
    """Only backticks mean anything. Each step is in the page's words."""
    pieces, names = _CODE.split(text), set()
    for position in range(1, len(pieces), 2):
        lead_in = pieces[position - 1]
        if _LIST_OF_NAMES.search(lead_in) or (position - 2 in names and lead_in in _NEXT_IN_LIST):
            names.add(position)
    return _worded(pieces, names)


def cause(text: str) -> Markup:
    """For text that may quote a user's values, so that none of them becomes a button."""
    pieces = enumerate(_CODE.split(text))
    return Markup().join(_code(piece) if position % 2 else piece for position, piece in pieces)


def notice(text: str, *, quotes_rows: bool) -> Markup:
    """Its first sentence says what happened, and the others what can be done."""
    first = _FIRST_SENTENCE.match(text)
    end = first.end() if first and not quotes_rows else len(text)
    return cause(text[:end]) + message(text[end:])


def printed(output: str) -> Markup:
    """What a command printed, with the next steps that it names in the page's words."""
    pieces = _OWN_COMMAND.split(output)
    return _joined([_step_or_code(each) if n % 2 else each for n, each in enumerate(pieces)])


def commands(script: str) -> Markup:
    """A list of steps, one for each command."""
    lines = [line for line in re.split(r"(?<!\\)\n| && (?=dltlab )", script) if line.strip()]
    items = (Markup("<li>{}</li>").format(_as_instruction(line)) for line in lines)
    return Markup('<ul class="instructions">{}</ul>').format(Markup().join(items))


def coloured(source: str, language: str | None) -> Markup:
    name = (language or "").lower()
    lexer = get_lexer_by_name(name if name in _COLOURED else "text", stripnl=False)
    return Markup(highlight(source, lexer, HtmlFormatter(nowrap=True)).removesuffix("\n"))


def markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(for_view(text, "page"))
    for token in tokens:  # the page has the one h1
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        token.children = token.children and list(_with_steps(token.children))
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _with_steps(tokens: Sequence[Token]) -> Iterator[Token]:
    """Words each stretch of text and code as a whole, since a step changes the verb before it."""
    for is_prose, run in groupby(tokens, lambda t: t.type in ("text", "softbreak", "code_inline")):
        if not is_prose:
            yield from run
            continue
        pieces = [""]
        for token in run:
            if token.type == "code_inline":
                pieces += [token.content, ""]
            else:
                pieces[-1] += " " if token.type == "softbreak" else token.content
        yield Token("html_inline", "", 0, content=str(_worded(pieces)))


def _worded(pieces: Sequence[str], names: Collection[int] = ()) -> Markup:
    """`pieces` are text and code in turn. The code at the positions in `names` is no step."""
    parts: list[str | Step] = []
    for position, piece in enumerate(pieces):
        if position % 2:
            parts.append(_code(piece) if position in names else _step_or_code(piece))
            continue
        words = enumerate(_BARE_STEP.split(_RUN_AGAIN.sub(" it", piece)))
        parts += [(n % 2 and step_for(word)) or word for n, word in words]
    return _joined(parts)


def _joined(parts: Sequence[str | Step]) -> Markup:
    shown: list[str] = []
    for part in parts:
        if isinstance(part, Step):
            lead_in = shown.pop()
            shown += [_reworded(lead_in, part), _shown(part, lead_in)]
        else:
            shown.append(part)
    return Markup().join(shown)


def _reworded(lead_in: str, step: Step) -> str:
    """The text before a step, with the page's verb for the terminal's."""
    for theirs, ours in step.verbs.items():
        if verb := re.search(rf"\b{theirs}(?=\s$)", lead_in, re.IGNORECASE):
            said = ours.capitalize() if verb[0][0].isupper() else ours
            return lead_in[: verb.start()] + said + lead_in[verb.end() :]
    return lead_in


def _shown(step: Step, lead_in: str) -> Markup:
    if lead_in.endswith("without "):  # the sentence warns against it
        step = replace(step, action=None)
    starts_sentence = not lead_in or re.search(r"[.?!]\s+$", lead_in)
    before = step.before.capitalize() if starts_sentence else step.before
    label = Markup.escape(step.label).format(*map(_code, step.content))
    if step.action:
        action = json.dumps({"do": step.action.do, **step.action.fields})
        label = _BUTTON.format("shortcut" if step.label == "{}" else "control", action, label)
    return Markup().join([before, label, step.after])


def _as_instruction(command: str) -> Markup:
    step = step_for(command)
    return _joined(["Run ", step]) if step else _code(command)


def _step_or_code(text: str) -> Step | Markup:
    return step_for(text) or _code(text)


def _code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(text)


def _fence(_: object, tokens: Sequence[Token], position: int, *__: object) -> str:
    language, source = tokens[position].info.strip(), tokens[position].content.rstrip()
    if language in _SHELLS or (not language and source.startswith("dltlab ")):
        return str(commands(source))
    rows = "".join(f"<span>{line}\n</span>" for line in coloured(source, language).split("\n"))
    return f'<pre class="source"><code>{rows}</code></pre>'


# No HTML, and no picture, which would be fetched from wherever the course says.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_MARKDOWN.add_render_rule("fence", _fence)
