from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from dltlab.cli import actions
from dltlab.cli.commands.options import File, Json, LessonNumber, Practice, Url, Yes

app = Typer()


@app.command(epilog="Example: dltlab demo --practice")
def demo(
    url: Url = None, file: File = None, practice: Practice = False, json: Json = False
) -> None:
    """Play the tutorial in a scratch lab, and check it."""
    actions.demo.play(url, file, practice)


@app.command(epilog="Example: dltlab lesson 3")
def lesson(number: LessonNumber = None, json: Json = False) -> None:
    """Show a lesson and put its starter in place."""
    actions.lessons.open_lesson(number)


@app.command(epilog="Example: dltlab check 3")
def check(number: LessonNumber = None, json: Json = False) -> None:
    """Run your work, and have DuckDB judge it."""
    actions.checks.check(number)


# An answer may be a negative number, which looks like a flag.
@app.command(
    epilog="Example: dltlab answer dropped 3", context_settings={"ignore_unknown_options": True}
)
def answer(
    words: Annotated[
        list[str] | None,
        Argument(metavar="[QUESTION] [ANSWER]", help="Without them, go through the questions."),
    ] = None,
    lesson: Annotated[
        int | None, Option(metavar="N", help="By default, the lesson last opened.")
    ] = None,
    json: Json = False,
) -> None:
    """Predict what a lesson's next run will do."""
    if unknown := [word for word in words or [] if word.startswith("--")]:
        raise BadParameter(f"there is no option {unknown[0]}")
    actions.questions.answer(words or [], lesson)


@app.command(epilog="Example: dltlab watch")
def watch(number: LessonNumber = None) -> None:
    """Check on every save."""
    actions.watch.watch(number)


@app.command(epilog="Example: dltlab hint")
def hint(number: LessonNumber = None) -> None:
    """Show the next hint."""
    actions.lessons.hint(number)


@app.command(epilog="Example: dltlab solution 3 --apply")
def solution(
    number: LessonNumber = None,
    apply: Annotated[bool, Option("--apply", help="Put it in place, after a backup.")] = False,
) -> None:
    """Show the model solution."""
    actions.lessons.solution(number, apply)


@app.command(epilog="Example: dltlab status")
def status(json: Json = False) -> None:
    """List the lessons, and how far you are."""
    actions.lessons.status()


@app.command(epilog="Example: dltlab download --file rows.csv")
def download(
    url: Url = None, file: File = None, practice: Practice = False, json: Json = False
) -> None:
    """Get New York's baby names into the lab."""
    actions.data.download(url, file, practice)


@app.command(epilog="Example: dltlab land")
def land(number: LessonNumber = None, json: Json = False) -> None:
    """Deliver the lesson's next batch of data."""
    actions.data.land(number)


@app.command(epilog="Example: dltlab reset 3")
def reset(
    number: LessonNumber = None,
    everything: Annotated[bool, Option("--all", help="Every lesson.")] = False,
    to: Annotated[
        int | None, Option(metavar="N", help="Put the lab at this lesson's start.")
    ] = None,
    labs: Annotated[
        Path | None, Option(metavar="DIR", help="Clear every lab under DIR for the next class.")
    ] = None,
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Where --labs keeps the last class's work.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take the last reset back.")] = False,
    yes: Yes = False,
) -> None:
    """Put a lesson back to its start, after a backup."""
    if sum(given is not None for given in (number, to, labs)) + everything + undo > 1:
        raise BadParameter("give only one of a lesson's number, --all, --to, --labs and --undo")
    if labs:
        actions.classes.reset_labs(labs, archive, yes)
    else:
        actions.resets.reset(number, everything, to, undo, yes)


@app.command(epilog='Example: dltlab submit --name "Ada" --out ada.zip')
def submit(
    name: Annotated[str, Option(help="Your name, as your instructor knows it.")],
    out: Annotated[
        str | None, Option(metavar="PATH", help="A file, or a folder for one named for you.")
    ] = None,
) -> None:
    """Make a hand-in of your sources, results and attempts."""
    actions.sharing.submit(name, out)
