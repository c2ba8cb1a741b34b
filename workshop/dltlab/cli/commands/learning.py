from typing import Annotated

from typer import Option, Typer

from dltlab.cli.commands.options import File, Json, LessonNumber, Practice, Url, Yes

app = Typer()


@app.command(epilog="Example: dltlab demo --practice")
def demo(
    url: Url = None, file: File = None, practice: Practice = False, json: Json = False
) -> None:
    """Play the tutorial in a scratch lab, and check it."""
    from dltlab.cli.actions import demo

    demo.play(url, file, practice, json)


@app.command(epilog="Example: dltlab lesson 3")
def lesson(number: LessonNumber = None, json: Json = False) -> None:
    """Show a lesson and put its starter in place."""
    from dltlab.cli.actions import lessons

    lessons.open_lesson(number, json)


@app.command(epilog="Example: dltlab check 3")
def check(number: LessonNumber = None, json: Json = False) -> None:
    """Run your work, and have DuckDB judge it."""
    from dltlab.cli.actions import checks

    checks.check(number, json)


@app.command(epilog="Example: dltlab hint")
def hint(number: LessonNumber = None) -> None:
    """Show the next hint."""
    from dltlab.cli.actions import lessons

    lessons.hint(number)


@app.command(epilog="Example: dltlab solution 3 --apply")
def solution(
    number: LessonNumber = None,
    apply: Annotated[bool, Option("--apply", help="Put it in place, after a backup.")] = False,
) -> None:
    """Show the model solution."""
    from dltlab.cli.actions import lessons

    lessons.solution(number, apply)


@app.command(epilog="Example: dltlab status")
def status(json: Json = False) -> None:
    """List the lessons, and how far you are."""
    from dltlab.cli.actions import lessons

    lessons.status(json)


@app.command(epilog="Example: dltlab download --file rows.csv")
def download(
    url: Url = None, file: File = None, practice: Practice = False, json: Json = False
) -> None:
    """Get New York's baby names into the lab."""
    from dltlab.cli.actions import data

    data.download(url, file, practice, json)


@app.command(epilog="Example: dltlab land")
def land(number: LessonNumber = None, json: Json = False) -> None:
    """Deliver the lesson's next batch of data."""
    from dltlab.cli.actions import data

    data.land(number, json)


@app.command(epilog="Example: dltlab reset 3")
def reset(
    number: LessonNumber = None,
    everything: Annotated[bool, Option("--all", help="Every lesson.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take the last reset back.")] = False,
    yes: Yes = False,
) -> None:
    """Put a lesson back to its start, after a backup."""
    from dltlab.cli.actions import resets

    resets.reset(number, everything, undo, yes)
