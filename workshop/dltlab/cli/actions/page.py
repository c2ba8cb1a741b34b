"""`ui`. The only place where the command line knows of the page."""

from contextlib import suppress
from pathlib import Path

from dltlab.cli import invocation, terminal
from dltlab.cli.actions.context import open_lab
from dltlab.cli.actions.target import Target
from dltlab.course.course import Course
from dltlab.ui.server.serving import Place, serve, valid_prefix
from dltlab.ui.state.context import PageContext, existing_sources


def open_page(
    target: Target,
    port: int | None,
    socket: Path | None,
    prefix: str,
    hosts: list[str],
    *,
    opens: bool,
) -> None:
    place = Place(port, socket, valid_prefix(prefix), tuple(hosts))
    sources, choices, mounts = existing_sources(target.sources), target.choices(), target.mounts()
    lab = open_lab()
    course = None if sources else Course.of(lab, invocation.chosen_course)

    def announce(address: str) -> None:
        terminal.show_unwrapped(terminal.name(f"The lab is at {address} until Ctrl-C."))

    with suppress(KeyboardInterrupt):
        serve(PageContext(lab, course, sources, choices, mounts), place, announce, opens=opens)
