"""What the instructor's page shows of a room at one moment."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from dltlab.classroom.hand_in import HandIn
from dltlab.classroom.learners import shared_names
from dltlab.classroom.tallies import Tally, tallies

STUCK_AFTER = timedelta(minutes=10)
# Whoever has done nothing for this long has gone home, and is not stuck.
_AWAY_AFTER = timedelta(hours=2)
_MISTAKES_SHOWN = 4
_WRONG_ANSWERS_SHOWN = 2


class Person(NamedTuple):
    name: str
    # Empty unless another has that name.
    tag: str
    has_passed: bool
    is_stuck: bool


@dataclass(frozen=True)
class Station:
    """A lesson, and those who are on it."""

    number: int
    title: str
    passed: int
    working: int
    stuck: int
    people: list[Person]

    @property
    def total(self) -> int:
        return self.passed + self.working + self.stuck


class Wait(NamedTuple):
    minutes: int
    name: str
    tag: str
    attempts: int


class Jam(NamedTuple):
    """Those who are stuck at one check."""

    lesson: int
    check: str
    total: int
    longest_minutes: int
    waits: list[Wait]


class Mistake(NamedTuple):
    lesson: int
    check: str
    text: str
    people: int


@dataclass(frozen=True)
class Board:
    learners: int
    # Number 0 has those who have opened no lesson.
    stations: list[Station]
    jams: list[Jam]
    mistakes: list[Mistake]
    # Nearest to where the room is first.
    predictions: list[Tally]


def board_of(hand_ins: list[HandIn], now: datetime, *, has_names: bool) -> Board:
    """Without names it holds none, so no template can let one out."""
    hand_ins = sorted(hand_ins, key=lambda each: (each.name.casefold(), each.tag))
    shared = shared_names(hand_ins)
    people: dict[int, list[Person]] = defaultdict(list)
    waits: dict[tuple[int, str], list[Wait]] = defaultdict(list)
    mistakes: Counter[tuple[int, str, str]] = Counter()
    for each in hand_ins:
        tag = each.tag if each.name in shared else ""
        setback = each.setback if now - each.time < _AWAY_AFTER else None
        is_stuck = setback is not None and now - setback.since >= STUCK_AFTER
        if setback:
            mistakes[setback.lesson, setback.check, setback.mistake] += 1
        if setback and is_stuck:
            minutes = (now - setback.since) // timedelta(minutes=1)
            wait = Wait(minutes, each.name, tag, setback.attempts)
            waits[setback.lesson, setback.check].append(wait)
        lesson = each.result(_lesson_of(each))
        has_passed = lesson.standing == "passed" and not setback
        people[lesson.number].append(Person(each.name, tag, has_passed, is_stuck))
    jams = [
        Jam(*key, len(all_), max(all_).minutes, sorted(all_, reverse=True) if has_names else [])
        for key, all_ in waits.items()
    ]
    return Board(
        learners=len(hand_ins),
        stations=[
            _station(number, title, people[number], has_names)
            for number, title in _titles(hand_ins).items()
            if number or people[0]
        ],
        jams=sorted(jams, key=lambda jam: (-jam.total, -jam.longest_minutes)),
        mistakes=[Mistake(*key, n) for key, n in mistakes.most_common(_MISTAKES_SHOWN)],
        predictions=_predictions(hand_ins, has_names),
    )


def _lesson_of(hand_in: HandIn) -> int:
    """`check N` works on a lesson without opening it. 0 for none."""
    begun = [lesson.number for lesson in hand_in.lessons if lesson.attempts]
    failing = hand_in.setback.lesson if hand_in.setback and not hand_in.current_lesson else None
    number = hand_in.current_lesson or failing or max(begun, default=0)
    return number if any(lesson.number == number for lesson in hand_in.lessons) else 0


def _titles(hand_ins: list[HandIn]) -> dict[int, str]:
    """As most of the room has them."""
    votes = Counter((lesson.number, lesson.title) for each in hand_ins for lesson in each.lessons)
    titles = dict(key for key, _ in reversed(votes.most_common()))
    return dict(sorted((titles | {0: "Not begun"}).items()))


def _station(number: int, title: str, people: list[Person], has_names: bool) -> Station:
    passed, stuck = sum(p.has_passed for p in people), sum(p.is_stuck for p in people)
    working = len(people) - passed - stuck
    return Station(number, title, passed, working, stuck, people if has_names else [])


def _predictions(hand_ins: list[HandIn], has_names: bool) -> list[Tally]:
    places = sorted(map(_lesson_of, hand_ins))
    middle = places[len(places) // 2] if places else 0
    # What one person typed may be anything, a name included, so it stays off the projector.
    fewest = 1 if has_names else 2
    shown = []
    for tally in sorted(tallies(hand_ins), key=lambda t: (abs(t.lesson - middle), t.lesson)):
        answers = [(text, n) for text, n in tally.wrong_answers.items() if n >= fewest]
        shown.append(replace(tally, wrong_answers=dict(answers[:_WRONG_ANSWERS_SHOWN])))
    return shown
