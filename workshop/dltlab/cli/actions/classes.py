"""`class` and `reset --labs`: a class, while it runs and when it ends."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from dltlab.atomic import replace_file
from dltlab.classroom import room
from dltlab.classroom.hand_in import checked_name, work_of
from dltlab.classroom.live import client
from dltlab.classroom.roster import Roster, read_roster
from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, open_lab, tutor_for
from dltlab.cli.actions.resets import require_consent
from dltlab.cli.actions.sharing import require_suffix
from dltlab.cli.invocation import quoted_path, short_path
from dltlab.cli.views.rows import show_rows
from dltlab.course.progress import ProgressFile
from dltlab.errors import DltlabError
from dltlab.report.pages import render
from dltlab.values.text import count_of


def serve(folder: Path, host: str, port: int | None, bundle: Path | None) -> None:
    from dltlab.classroom.live.server import listening  # no other command loads a web server

    with listening(folder, host, port, bundle) as server, suppress(KeyboardInterrupt):
        _show_to_copy("Learners join with:", f"dltlab {server.join_arguments}")
        if others := server.addresses[1:]:
            terminal.say(f"This machine is also at {', '.join(others)}.")
        if server.bundle_address:
            _show_to_copy("They download the offline bundle from:", server.bundle_address)
        _show_to_copy("Your page. Keep this address off the projector:", server.page)
        _show_to_copy("The same, with no names:", server.projector_page)
        terminal.say()
        terminal.say(
            "This is plain HTTP, and only this machine can reach it. "
            "To let the room in, add `--host 0.0.0.0`."
            if server.is_loopback
            else "This is plain HTTP: whoever can watch or alter the network's traffic can read or "
            "change what crosses it, names and source included. Use a network that you trust.",
            "yellow",
        )
        terminal.say(f"Hand-ins land in {folder}. Ctrl-C stops; the code holds for a restart.")
        server.run()
    terminal.say(f"Stopped. For the report, run `dltlab class report {quoted_path(folder)}`.")


def join(address: str, code: str, name: str, yes: bool) -> None:
    address, name = client.checked_address(address), checked_name(name)
    tutor = tutor_for(open_lab())
    sources, _ = work_of(tutor)
    terminal.show_list(
        f"Now, and whenever your progress changes until you leave, this lab sends to {address}:",
        [
            f"your name, {name}",
            "your lesson, results, attempts, predictions, and use of hints and solutions",
            "the source and notes in the lessons' folders, and what they import "
            f"({count_of(len(sources), 'file')} now)",
        ],
    )
    terminal.say(
        "While the class does not answer, the lab keeps trying. `dltlab status` says what has "
        "arrived. The lab sends no tables and no data files, and hides the lab's secrets."
    )
    if address.startswith("http:"):
        terminal.say("This is plain HTTP, so others on the network may read it.", "yellow")
    if terminal.can_ask() and not yes and not terminal.confirm("Join?", default=True):
        terminal.say("Nothing was sent.")
        raise SystemExit(1)
    trouble = client.join(tutor.lab, address, code, name)
    terminal.say("Joined. To stop, run `dltlab class leave`.", "bold")
    if trouble:
        terminal.say(trouble, "yellow")


def leave() -> None:
    lab = find_lab()
    if (membership := client.leave(lab)) is None:
        terminal.say("This lab is in no class.")
        return
    terminal.say(f"Left the class at {membership.address}. Nothing more is sent.", "bold")
    terminal.say("Your instructor keeps what you have handed in.")
    if trouble := client.trouble_of(lab):
        terminal.say(f"{trouble} To hand in a file, run `dltlab submit --name NAME`.", "yellow")


def report(folder: Path, csv: Path | None, html: Path | None) -> None:
    roster = read_roster(_existing_folder(folder))
    _show_roster(roster)
    outputs = {
        ".csv": (csv, roster.as_csv()),
        ".html": (html, render("class.html", roster=roster)),
    }
    terminal.say()
    for suffix, (chosen, text) in outputs.items():
        file = chosen or folder / f"class-report{suffix}"
        require_suffix(file, suffix)
        replace_file(file, text)
        terminal.say(f"Wrote {file}")
    learners = [
        msgspec.to_builtins(each)
        | {"file": f, "tag": each.tag, "other_names": roster.other_names(each)}
        | {"predictions": len(each.predictions), "predicted_right": each.predicted_right}
        for f, each in roster.hand_ins.items()
    ]
    terminal.emit_json(
        {"self_reported": True, "learners": learners, "broken": roster.broken}
        | {"questions": msgspec.to_builtins(roster.questions)}
    )


def reset_labs(folder: Path, archive: Path | None, yes: bool) -> None:
    labs, staying = room.labs_under(_existing_folder(folder))
    if not labs:
        raise DltlabError("NO_LAB", f"There is no lab under {folder}.")
    archive = archive or Path(f"dltlab-class-{datetime.now():%Y%m%d-%H%M%S}.tar.gz")
    show_rows(
        ["Lab", "Passed"], [[short_path(lab.root), _passed_in(ProgressFile(lab))] for lab in labs]
    )
    terminal.say(
        f"\nAll the files, tables, progress, backups, secrets and events of these labs move into "
        f"{archive}, which only you can read. So do hidden files, such as .git. "
        "Each lab keeps its download, and leaves its live class."
    )
    terminal.show_list(
        "These stay:", [f"{short_path(path)} ({why})" for path, why in staying.items()]
    )
    require_consent(yes)
    with terminal.spinner("Archiving") as waiting:
        room.clear_labs(labs, folder, archive, waiting)
    terminal.say(
        f"Reset {count_of(len(labs), 'lab')}. Their work: `tar xf {quoted_path(archive)}`."
    )


def _show_to_copy(title: str, line: str) -> None:
    terminal.say(title, "bold")
    terminal.show_unwrapped(terminal.name(f"  {line}", "cyan"))


def _show_roster(roster: Roster) -> None:
    terminal.say(f"{count_of(len(roster.hand_ins), 'hand-in')}; results are self-reported.", "bold")
    rows = [
        [
            *(roster.label(each), each.current_lesson or "", len(each.passed)),
            "".join(each.result(number).mark for number in roster.lessons),
            ", ".join(each.solutions_seen),
        ]
        for each in roster.hand_ins.values()
    ]
    show_rows(["Learner", "On", "Passed", "Lessons", "Saw solution of"], rows)
    terminal.say("✓ passed, S passed with the solution, = given, … started", "dim")
    if roster.obstacles:
        terminal.heading("Checks that stop most people")
        show_rows(["Lesson", "Check", "Stopped", "Still there"], roster.obstacles)
    if roster.questions:
        _show_predictions(roster)
    for file in roster.superseded:
        terminal.show(
            terminal.plain(
                f"Left out {file}: that learner has a newer hand-in, or the same one twice.", "dim"
            )
        )
    for file, reason in roster.broken.items():
        terminal.show(terminal.plain(f"Could not read {file}: it {reason}", "yellow"))


def _show_predictions(roster: Roster) -> None:
    terminal.heading("Predictions")
    show_rows(
        ["Lesson", "Question", "Right", "Wrong", "None", "Commonest wrong answer"],
        [
            [q.lesson, q.name, q.right, q.wrong, q.not_predicted, q.commonest_mistake]
            for q in roster.questions
        ],
    )
    terminal.say("None: saw the outcome without having predicted it.", "dim")


def _passed_in(progress: ProgressFile) -> int | str:
    try:
        return sum(record.standing == "passed" for record in progress.read().lessons.values())
    except DltlabError:
        return "unreadable"


def _existing_folder(folder: Path) -> Path:
    if not folder.is_dir():
        raise DltlabError("FILE_NOT_FOUND", f"There is no folder {folder}.")
    return folder
