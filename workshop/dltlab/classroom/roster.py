"""A folder of hand-ins, as one overview."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dltlab.classroom.hand_in import HandIn, read_hand_in
from dltlab.classroom.learners import newest_of_each, other_names, shared_names
from dltlab.classroom.tallies import Tally, tallies
from dltlab.course.progress import Reply
from dltlab.errors import DltlabError
from dltlab.values.formulas import as_text

_OBSTACLES_SHOWN = 10
_OUR_OUTPUT = (".html", ".csv")


class Obstacle(NamedTuple):
    lesson: int
    check: str
    stopped: int
    still_there: int


@dataclass(frozen=True)
class Roster:
    # By file name.
    hand_ins: dict[str, HandIn]
    broken: dict[str, str]
    superseded: dict[str, HandIn]

    def label(self, hand_in: HandIn) -> str:
        is_shared = hand_in.name in self._shared_names
        name = f"{hand_in.name} ({hand_in.tag})" if is_shared else hand_in.name
        return ", also as ".join([name, *self.other_names(hand_in)])

    def other_names(self, hand_in: HandIn) -> list[str]:
        return other_names(hand_in, self.superseded.values())

    @cached_property
    def _shared_names(self) -> set[str]:
        return shared_names(self.hand_ins.values())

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
        stuck = Counter(each.stopped_at for each in self.hand_ins.values())
        return [
            Obstacle(*key, people, stuck[key])
            for key, people in stopped.most_common(_OBSTACLES_SHOWN)
        ]

    @property
    def questions(self) -> list[Tally]:
        return tallies(self.hand_ins.values())

    def as_csv(self) -> str:
        questions = self.questions
        header = ["name", "file", "handed_in", "results", "current_lesson", "passed", "attempts"]
        text = io.StringIO()
        sheet = csv.writer(text)
        header += ["solutions_seen", *(f"lesson_{n}" for n in self.lessons)]
        header += ["predictions", "predicted_right"]
        header += [f"question_{q.lesson}_{q.name}" for q in questions]
        sheet.writerow([*header, "tag", "other_names"])
        for file, each in self.hand_ins.items():
            sheet.writerow(
                [
                    *(as_text(each.name), as_text(file), f"{each.time:%Y-%m-%d %H:%M %Z}"),
                    *("self-reported", each.current_lesson, len(each.passed)),
                    sum(result.attempts for result in each.lessons),
                    " ".join(each.solutions_seen),
                    *(each.result(number).standing for number in self.lessons),
                    *(len(each.predictions), each.predicted_right),
                    *(each.result(q.lesson).replies.get(q.name, Reply()).result for q in questions),
                    # With a sign, or a spreadsheet would take one such as 12e345 for a number.
                    f"#{each.tag}",
                    as_text(", ".join(self.other_names(each))),
                ]
            )
        return "\ufeff" + text.getvalue()  # without the mark, Excel misreads accents


def read_roster(folder: Path) -> Roster:
    broken: dict[str, str] = {}
    found: dict[str, HandIn] = {}
    for file in sorted(folder.rglob("*")):
        name = str(file.relative_to(folder))
        if file.is_file() and file.suffix not in _OUR_OUTPUT and not file.name.startswith("."):
            try:
                found[name] = read_hand_in(file)
            except DltlabError as error:
                broken[name] = f"{error.problem.message}."
    in_order = sorted(newest_of_each(found), key=lambda name: (found[name].name.lower(), name))
    kept = {name: found[name] for name in in_order}
    return Roster(kept, broken, {name: each for name, each in found.items() if name not in kept})
