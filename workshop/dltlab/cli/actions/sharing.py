"""`report`, `export` and `submit`: what a learner takes away."""

import shlex
from dataclasses import replace
from pathlib import Path

from dltlab.atomic import replace_file
from dltlab.classroom.hand_in import make_hand_in
from dltlab.classroom.submitting import write_hand_in
from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, mention_practice_data, open_lab, tutor_for
from dltlab.cli.actions.target import Target
from dltlab.cli.invocation import quoted_path, short_path
from dltlab.course import exporting
from dltlab.errors import DltlabError
from dltlab.export.ignored_files import ignore_warning
from dltlab.operations.reports import last_update, report_of
from dltlab.values.text import count_of


def report(out: Path | None) -> None:
    lab = find_lab()
    update = last_update(lab)
    mention_practice_data(lab, (name.namespace for name in update.datasets))
    file = out or lab.root / "report.html"
    require_suffix(file, ".html")
    replace_file(file, report_of(lab, update))
    terminal.say(f"Wrote the page. Open it in a browser: {file.resolve().as_uri()}")


def export(target: Target, out: Path | None) -> None:
    lab, target = open_lab(), replace(target, is_lenient=True)
    pipeline = target.pipeline(lab)
    folder = out or exporting.default_folder(lab, pipeline)
    exported = exporting.export(lab, pipeline, folder, target.choices())
    if exported.backup:
        terminal.say(f"The last export is saved in {exported.backup.folder}")
    terminal.say(f"Wrote a Databricks bundle to {folder}", "bold")
    for remark in exported.bundle.remarks:
        terminal.say(remark)
    terminal.show_list(
        "Neither listed nor imported, and so left out. Copy in any that the pipeline reads:",
        list(map(short_path, exported.left_out)),
    )
    chosen = target.choices().target
    flag = f" --target {shlex.quote(chosen)}" if chosen else ""
    terminal.say(f"To try it here, run `dltlab run {quoted_path(folder)}{flag}`.")
    terminal.say(
        f"To deploy it, run `databricks bundle deploy{flag}` in that folder. The lab's tables, "
        "volumes and secrets are not in it: create the catalog and its volumes in the workspace, "
        "and upload the files."
    )
    if warning := ignore_warning(folder, list(exported.bundle.files)):
        terminal.say(f"Warning: {warning}", "yellow")


def submit(name: str, out: str | None) -> None:
    """`out` is as it was typed, since a Path drops the slash that marks a folder."""
    tutor = tutor_for(find_lab())
    if not tutor.lab.exists:
        raise DltlabError("NO_LAB", f"There is no lab at {tutor.lab.root}", "Name it with --lab.")
    made = make_hand_in(tutor, name)
    if out and out.endswith("/"):
        Path(out).mkdir(parents=True, exist_ok=True)
    file = write_hand_in(made, Path(out or "."))
    sources, left_out = made.sources, [path for path in made.left_out if path != file.resolve()]
    terminal.say(f"Wrote {file}", "bold")
    terminal.say(
        f"It holds your name, results and attempts, and {count_of(len(sources), 'file')} "
        "of source, with no secrets and no data. Send it to your instructor."
    )
    terminal.show_list(
        "It takes source and notes from the lessons' folders, with what they import. Left out:",
        list(map(short_path, left_out)),
    )


def require_suffix(file: Path, suffix: str) -> None:
    """So that a slip of the shell cannot have us write over a source file."""
    if file.exists() and file.suffix.lower() != suffix:
        raise DltlabError("INVALID_FLAGS", f"{file} exists, and is not a {suffix} file.")
