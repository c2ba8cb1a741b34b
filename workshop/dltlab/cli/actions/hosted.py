"""`room`: a class on one server, for learners who bring only a browser."""

from datetime import datetime
from pathlib import Path

from dltlab.classroom.hosted import closing
from dltlab.classroom.hosted.opening import Wishes, open_room
from dltlab.classroom.hosted.record import Room
from dltlab.cli import terminal
from dltlab.cli.actions.baby_names import chosen_download, from_web
from dltlab.cli.invocation import quoted_path
from dltlab.course.download import Download
from dltlab.errors import DltlabError
from dltlab.values.text import count_of

__all__ = ["Wishes", "down", "up"]


def up(folder: Path, wishes: Wishes, url: str | None, file: Path | None, practice: bool) -> None:
    def obtain(is_lacking: bool) -> Download | None:
        if (chosen := chosen_download(url, file, practice)) or not (url or is_lacking):
            return chosen
        try:
            return from_web(url)
        except DltlabError as error:
            hint = "If you have the CSV, add `--file PATH`. For made-up data, add `--practice`."
            raise DltlabError(error.code, error.problem.message, hint) from error

    room, troubles = open_room(folder, wishes, obtain, terminal.Waiting(is_logged=True))
    _show_room(room)
    for trouble in troubles:
        terminal.show(terminal.plain(trouble, "yellow"))
    logins = [{"name": name, "password": word} for name, word in room.plan.passwords.items()]
    terminal.emit_json(
        {"address": room.plan.front.address, "class_page": room.class_page}
        | {"seats": logins, "troubles": troubles}
    )


def down(folder: Path, archive: Path | None, yes: bool) -> None:
    room = closing.existing_room(folder)
    dated = Path(f"dltlab-room-{datetime.now():%Y%m%d-%H%M%S}.tar.gz")
    archive = closing.archive_for(room, archive or dated)
    terminal.say(
        f"This stops the room, and moves the work of {count_of(len(room.seats), 'seat')} "
        f"and the hand-ins into {archive}, which only you can read. "
        f"Then it removes the room's users, and its files in {room.folder}."
    )
    if not yes and not terminal.can_ask():
        message = "The room stays, because there is no terminal in which to ask."
        raise DltlabError("NEEDS_CONSENT", message, "Add --yes to the command.")
    if not yes and not terminal.confirm("Go ahead?", default=False):
        terminal.say("The room stays.")
        raise SystemExit(2)
    closing.close_room(room, archive, terminal.Waiting(is_logged=True))
    terminal.say(f"The room is down. Its work: `tar xf {quoted_path(archive)}`.", "bold")
    terminal.emit_json({"archive": archive, "seats": room.seats})


def _show_room(room: Room) -> None:
    front = room.plan.front
    logins = [f"{name}  {password}" for name, password in room.plan.passwords.items()]
    for title, lines in {
        "The logins, one for each learner:": logins,
        "Learners sign in at:": [front.address],
        "Your class page. Keep this address off the projector:": [room.class_page],
        "The same, with no names:": [f"{room.class_page}&projector"],
    }.items():
        terminal.say(title, "bold")
        for line in lines:
            terminal.show_unwrapped(terminal.name(f"  {line}", "cyan"))
    terminal.say()
    if front.proxy:
        terminal.say(
            f"Your proxy has to pass requests to {front.host}, port {front.port}, "
            "with their Host header and with WebSockets."
        )
    elif front.host.startswith(("127.", "::1")):
        terminal.say(
            "Only this machine can reach the room. To let learners in, run this again with "
            "`--host 0.0.0.0`, and --cert and --key.",
            "yellow",
        )
    terminal.say("It runs in the background. After a reboot, run the same command again.")
