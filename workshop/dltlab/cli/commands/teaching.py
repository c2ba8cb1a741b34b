from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli import actions
from dltlab.cli.commands.options import File, Json, Practice, Url, Yes, group

app = Typer()
class_app = group(app, "class", "Follow a class live, and read its hand-ins.", "report inbox")
room_app = group(
    app, "room", "Host a class on one Linux server, for learners with a browser.", "up --seats 30"
)
course_app = group(app, "course", "Write a course of your own.", "new mine")

RoomFolder = Annotated[Path, Option(metavar="DIR", help="Where the room keeps everything.")]
_USUAL_ROOM = Path("/srv/dltlab-room")


@app.command(epilog="Example: dltlab bundle --platform linux-x86_64 --python 3.12")
def bundle(
    out: Annotated[Path, Option(metavar="FILE")] = Path("dltlab-offline.tar"),
    platform: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="linux-x86_64, linux-arm64, macos-arm64 or macos-x86_64."),
    ] = None,
    python: Annotated[list[str] | None, Option(metavar="3.N", help="By default, this one.")] = None,
    url: Url = None,
    file: File = None,
    practice: Practice = False,
) -> None:
    """Make one archive for a room with no network."""
    actions.offline.bundle(out, platform or [], python or [], url, file, practice)


@class_app.command("report", epilog="Example: dltlab class report inbox --csv marks.csv")
def class_report(
    folder: Annotated[Path, Argument(metavar="DIR")],
    csv: Annotated[Path | None, Option(metavar="FILE", help="By default, in DIR.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="By default, in DIR.")] = None,
    json: Json = False,
) -> None:
    """Turn a folder of hand-ins into a table, a page and a CSV file."""
    actions.classes.report(folder, csv, html)


@class_app.command("serve", epilog="Example: dltlab class serve inbox --host 0.0.0.0")
def serve_class(
    folder: Annotated[Path, Argument(metavar="DIR")],
    host: Annotated[
        str, Option(metavar="H", help="0.0.0.0 lets other machines in, over plain HTTP.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="By default as last time, or else 8642."),
    ] = None,
    bundle: Annotated[
        Path | None, Option(metavar="PATH", help="Offer this offline bundle to the room.")
    ] = None,
) -> None:
    """Take hand-ins into a folder, and show the class on a page that updates itself."""
    actions.classes.serve(folder, host, port, bundle)


@class_app.command(
    "join", epilog="Example: dltlab class join http://192.0.2.7:8642 --code ACDE-3467 --name Ada"
)
def join_class(
    address: Annotated[str, Argument(metavar="ADDRESS")],
    code: Annotated[str, Option(metavar="C", help="The code that your instructor shows.")],
    name: Annotated[str, Option(metavar="N", help="Your name, as your instructor will see it.")],
    yes: Yes = False,
) -> None:
    """Hand in to a live class whenever your progress changes."""
    actions.classes.join(address, code, name, yes)


@class_app.command("leave", epilog="Example: dltlab class leave")
def leave_class() -> None:
    """Stop handing in."""
    actions.classes.leave()


@room_app.command("up", epilog="Example: dltlab room up --seats 30 --practice")
def room_up(
    seats: Annotated[
        int | None, Option(metavar="N", min=1, max=200, help="How many in all.")
    ] = None,
    folder: RoomFolder = _USUAL_ROOM,
    names: Annotated[
        str | None, Option(metavar="WORD", help="By default seat, for seat01 and so on.")
    ] = None,
    host: Annotated[
        str | None, Option(metavar="H", help="Beyond 127.0.0.1, it needs --cert or --proxy.")
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=1, max=65535, help="By default, 8000.")
    ] = None,
    cert: Annotated[Path | None, Option(metavar="FILE", help="A TLS certificate, in PEM.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="Its private key.")] = None,
    proxy: Annotated[
        str | None, Option(metavar="ADDRESS", help="The https address of your proxy in front.")
    ] = None,
    url: Url = None,
    file: File = None,
    practice: Practice = False,
    environment: Annotated[
        Path | None,
        Option(metavar="DIR", help="Use this Python environment, and install none."),
    ] = None,
    shared: Annotated[
        Path | None,
        Option(metavar="DIR", help="Use the JARs and data that are prepared in this folder."),
    ] = None,
    overbook: Annotated[
        bool, Option("--overbook", help="Go on with too little memory for all seats at once.")
    ] = False,
    json: Json = False,
) -> None:
    """As root: set the room up, start it, and print the logins. It remembers its flags."""
    actions.hosted.up(
        folder,
        actions.hosted.Wishes(
            seats=seats,
            names=names,
            host=host,
            port=port,
            cert=cert,
            key=key,
            proxy=proxy,
            environment=environment,
            shared=shared,
            overbook=overbook,
        ),
        url,
        file,
        practice,
    )


@room_app.command("down", epilog="Example: dltlab room down --archive last-class.tar.gz")
def room_down(
    folder: RoomFolder = _USUAL_ROOM,
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="By default, a dated name in this folder.")
    ] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """As root: stop the room, archive all work, and remove its users and files."""
    actions.hosted.down(folder, archive, yes)


@course_app.command("new", epilog="Example: dltlab course new my-course")
def new_course(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start a course, with one example lesson."""
    actions.authoring.new(folder)


@course_app.command("verify", epilog="Example: dltlab course verify my-course --lesson 1")
def verify_course(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="By default, ours.")] = None,
    lesson: Annotated[list[int] | None, Option(metavar="N", help="Only this lesson.")] = None,
    mutants: Annotated[
        bool, Option("--mutants", help="List small changes to a solution that still pass.")
    ] = False,
    most: Annotated[int, Option(metavar="N", min=1, help="Mutants for each lesson.")] = 25,
) -> None:
    """Try each lesson's starter, its right answers and its wrong ones."""
    if mutants:
        actions.authoring.verify_mutants(folder, lesson or [], most)
    else:
        actions.authoring.verify(folder, lesson or [])
