"""A folder of hand-ins, as one overview."""

import csv
import io
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dltlab.classroom.hand_in import HandIn, read_hand_in
from dltlab.errors import DltlabError

_OBSTACLES_SHOWN = 10
_OUR_OUTPUT = (".html", ".csv")


@dataclass(frozen=True)
class Obstacle:
    lesson: int
    check: str
    stopped: int
    still_there: int


@dataclass
class Roster:
    # By file name.
    hand_ins: dict[str, HandIn] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    superseded: list[str] = field(default_factory=list)

    @property
    def lessons(self) -> dict[int, str]:
        titles = {r.number: r.title for each in self.hand_ins.values() for r in each.lessons}
        return dict(sorted(titles.items()))

    @property
    def obstacles(self) -> list[Obstacle]:
        results = [result for each in self.hand_ins.values() for result in each.lessons]
        stopped = Counter(
            (r.number, check) for r in results for check in dict.fromkeys(r.stopped_by)
        )
        stuck = Counter(
            (r.number, r.stopped_by[-1]) for r in results if r.stopped_by and r.standing != "passed"
        )
        return [
            Obstacle(*key, people, stuck[key])
            for key, people in stopped.most_common(_OBSTACLES_SHOWN)
        ]

    def as_csv(self) -> str:
        header = ["name", "file", "handed_in", "results", "current_lesson", "passed", "attempts"]
        rows: list[list[object]] = [
            [*header, "solutions_seen", *(f"lesson_{n}" for n in self.lessons)]
        ]
        for file, each in self.hand_ins.items():
            rows.append(
                [
                    *(_as_text(each.name), _as_text(file), f"{each.time:%Y-%m-%d %H:%M %Z}"),
                    *("self-reported", each.current_lesson, len(each.passed)),
                    sum(result.attempts for result in each.lessons),
                    " ".join(str(result.number) for result in each.lessons if result.saw_solution),
                    *(each.result(number).standing for number in self.lessons),
                ]
            )
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return "\ufeff" + text.getvalue()  # without the mark, Excel misreads accents


def read_roster(folder: Path) -> Roster:
    roster = Roster()
    found: dict[str, HandIn] = {}
    for file in sorted(folder.rglob("*")):
        name = str(file.relative_to(folder))
        if file.is_file() and file.suffix not in _OUR_OUTPUT and not file.name.startswith("."):
            try:
                found[name] = read_hand_in(file)
            except DltlabError as error:
                roster.broken[name] = f"{error.problem.message}."
    # Two people may share a name, so a hand-in replaces only one from the same lab.
    newest = {
        (h.name, h.lab_id): name for name, h in sorted(found.items(), key=lambda i: i[1].time)
    }
    roster.superseded = [name for name in found if name not in newest.values()]
    roster.hand_ins = {
        n: found[n] for n in sorted(newest.values(), key=lambda n: found[n].name.lower())
    }
    return roster


def _as_text(value: str) -> str:
    """A spreadsheet runs a cell that begins like a formula."""
    return (
        f"'{value}" if value.lstrip()[:1] in ("=", "+", "-", "@") or value[:1] in "\t\r" else value
    )
