"""`demo`."""

import tempfile
from pathlib import Path

from dltlab.catalog.delta.reader import read_rows
from dltlab.catalog.lab import Lab
from dltlab.cli import terminal
from dltlab.cli.actions.baby_names import chosen_download, download_or_practice
from dltlab.cli.actions.context import mention_practice_data, tutor_for
from dltlab.cli.views import documents
from dltlab.cli.views.live_update import LiveUpdate
from dltlab.cli.views.rows import show_rows
from dltlab.cli.views.update import show_graph, show_quality
from dltlab.cli.views.verdicts import show_verdicts
from dltlab.course.course import Course
from dltlab.course.demo import play_demo
from dltlab.engine.control import Engine


def play(url: str | None, file: Path | None, practice: bool) -> None:
    terminal.say("New York's baby names: from a CSV file to bronze, silver and gold.", "bold")
    Engine.warm().start_in_background()
    with tempfile.TemporaryDirectory(prefix="dltlab-demo-") as scratch:
        tutor = tutor_for(Lab(Path(scratch).resolve()).create(), Course.built_in())
        download = chosen_download(url, file, practice) or download_or_practice(url)
        tutor.install(download)
        terminal.say(f"Got the data from {download.origin}")
        with LiveUpdate() as live:
            demo = play_demo(tutor, live.runner(tutor.lab))

        label = " (practice data)" if download.is_practice else ""
        show_graph(demo.update, f"Graph{label}")
        show_quality(demo.update, f"Data quality{label}")
        gold = tutor.catalog.find(str(list(demo.update.datasets)[-1]))
        table = read_rows(tutor.catalog.data_folder(gold))
        rows = [list(row.values()) for row in table.to_pylist()]
        terminal.heading(f"{gold.name.name}{label}")
        columns = [name for name, _ in demo.update.datasets[gold.name].info.columns or ()]
        show_rows(columns, sorted(rows, key=lambda row: (-row[1], row[0])))
        terminal.heading(f"DuckDB, working from the CSV file by itself, confirms{label}")
        verdicts = [verdict for group in demo.verdicts.values() for verdict in group]
        show_verdicts(verdicts)
        terminal.say()
        mention_practice_data(tutor.lab)
    terminal.say("Now build it yourself: `dltlab lesson 1`.")
    terminal.emit_json(
        {"passed": demo.passed, "practice_data": download.is_practice}
        | documents.update(demo.update)
        | {"checks": [documents.verdict(verdict) for verdict in verdicts]}
    )
    if not demo.passed:
        raise SystemExit(1)
