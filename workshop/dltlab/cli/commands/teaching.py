from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli.commands.options import File, Json, Practice, Url

app = Typer()
class_app = Typer(
    help="Read a class's hand-ins.",
    epilog="Example: dltlab class report inbox",
    no_args_is_help=True,
)
course_app = Typer(
    help="Write a course of your own.",
    epilog="Example: dltlab course new mine",
    no_args_is_help=True,
)
app.add_typer(class_app, name="class")
app.add_typer(course_app, name="course")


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
    from dltlab.cli.actions import teaching

    teaching.bundle(out, platform or [], python or [], url, file, practice)


@class_app.command("report", epilog="Example: dltlab class report inbox --csv marks.csv")
def class_report(
    folder: Annotated[Path, Argument(metavar="DIR")],
    csv: Annotated[Path | None, Option(metavar="FILE", help="By default, in DIR.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="By default, in DIR.")] = None,
    json: Json = False,
) -> None:
    """Turn a folder of hand-ins into a table, a page and a CSV file."""
    from dltlab.cli.actions import teaching

    teaching.class_report(folder, csv, html, json)


@course_app.command("new", epilog="Example: dltlab course new my-course")
def new_course(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start a course, with one example lesson."""
    from dltlab.cli.actions import teaching

    teaching.course_new(folder)


@course_app.command("verify", epilog="Example: dltlab course verify my-course --lesson 1")
def verify_course(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="By default, ours.")] = None,
    lesson: Annotated[list[int] | None, Option(metavar="N", help="Only this lesson.")] = None,
) -> None:
    """Try each lesson's starter, its right answers and its wrong ones."""
    from dltlab.cli.actions import teaching

    teaching.course_verify(folder, lesson or [])
