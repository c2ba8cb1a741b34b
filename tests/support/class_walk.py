"""A seeded random walk of a class: real labs and senders, a real server, its page in Chromium.

After each step that leaves the server reachable, the page and the report must agree with what
each lab's commands said.
"""

import random
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.classroom.live.limits import Rate
from dltlab.classroom.roster import read_roster
from dltlab.course.membership import MembershipFile
from support.commands import run
from support.live_class import Room, end_senders
from support.project import wait_until
from support.relay import Relay

LEARNERS, STEPS = 3, 16
NAMES = ["Sam", "Sam", "Sam", "SAM", "Sám.", "Ada"]
LESSONS = (1, 2, 3)
QUESTION = '[[question]]\nname = "total"\nask = "The total?"\nanswer = 3\nwhy = "It is."\n'
WEIGHTS = (
    {"join": 3, "leave": 2, "submit": 3, "rename": 1, "move": 1, "chmod": 1, "reboot": 1}
    | {"check": 6, "solve": 2, "hint": 1, "answer": 1, "open": 4, "reset": 3, "undo": 2}
    | {"stop_server": 1, "restart_server": 1, "cut": 2, "reload": 1}
)
# A walk is far quicker than a learner.
_LIMITS = {"hand_ins_of_a_learner": Rate(1000, 0.01)}
_READ_PAGE = """async () => {
  await refresh();
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const who = (span) => [span.querySelector("bdi").textContent, span.querySelector(".tag")?.textContent ?? ""];
  return {
    heading: document.querySelector("#board h1")?.textContent,
    roll: all("#roll tr").flatMap((row) => all(".people > span", row).map(
      (span) => [...who(span), parseInt(row.cells[0].textContent) || 0, span.className])),
    stuck: all("#jams .item").flatMap((item) => all(".people > span", item).map(
      (span) => [...who(span), item.querySelector(".brief").textContent])),
  };
}"""


def course_in(folder):
    """The tiny course, whose checks need no Spark, with a question."""
    course = shutil.copytree(Path(__file__).parents[1] / "course/tiny_course", folder / "course")
    (course / "03-count/questions.toml").write_text(QUESTION)
    # Or the first lesson could not be passed once a later one has made its volume.
    first, volumes = course / "01-shelf/lesson.toml", 'found = "FROM lab.volumes'
    first.write_text(first.read_text().replace(volumes, f"{volumes} WHERE name LIKE '%.shelf'"))
    return course


@dataclass
class Learner:
    """What the walk expects of a lab, from its commands' answers alone."""

    lab: Path
    name: str
    status: dict = field(default_factory=dict)
    joined_as: str | None = None
    tags: set = field(default_factory=set)
    has_opened: bool = False
    # By lesson, the check that failed last.
    failing: dict = field(default_factory=dict)
    last_checked: int | None = None
    # For each reset that can be undone: its lessons, and the two facts that it took back.
    resets: list = field(default_factory=list)
    # The status that their newest hand-in must show, where it is known.
    handed_in: dict | None = None
    # After some steps, a new name rightly is a new learner.
    may_rename: bool = True

    @property
    def stuck_at(self):
        current = self.status["lesson"] if self.has_opened else None
        lesson = next((n for n in (self.last_checked, current) if n in self.failing), None)
        return lesson and (lesson, self.failing[lesson])


class Walk:
    def __init__(self, seed, folder, course, page):
        self.chance, self.folder, self.course, self.page = random.Random(seed), folder, course, page
        self.steps, self.faults, self.is_serving = [], [], True

    def run(self):
        self.room = Room(self.folder / "inbox").start(**_LIMITS)
        self.page.on("pageerror", self._note_error)
        self.page.on("console", self._note)
        try:
            with Relay(self.room.port) as self.network:
                self.page.goto(self.room.server.page)
                self._hand_out_labs()
                for _ in range(STEPS):
                    self._step()
                self._take("mend", self.learners[0])
        except BaseException as error:
            error.add_note("\n".join(["The steps so far:", *self.steps]))
            raise
        finally:
            self.page.remove_listener("pageerror", self._note_error)
            self.page.remove_listener("console", self._note)
            end_senders(self.folder)
            self.room.stop()

    @property
    def is_reachable(self):
        return self.is_serving and self.network.fault is None

    def _hand_out_labs(self):
        """All are copies of the first, which may have handed in already."""
        first = Learner(self.folder / "lab-0", self.chance.choice(NAMES))
        self.learners = [first]
        self.do(first, "--course", self.course, "hint")
        self._take(self.chance.choice(["hint", "submit", "join"]), first)
        for number in range(1, LEARNERS):
            lab = shutil.copytree(first.lab, self.folder / f"lab-{number}")
            self.learners.append(Learner(lab, self.chance.choice(NAMES)))
            self._read_status(self.learners[-1])
        for learner in self.chance.sample(self.learners, 2):
            self._take("join", learner)

    def _step(self):
        [step] = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        if not self.is_reachable and self.chance.random() < 0.25:
            step = "mend"
        self._take(step, self.chance.choice(self.learners))

    def _take(self, step, learner):
        self.steps.append(f"{step}, {learner.lab.name}")
        getattr(self, step)(learner)
        self._read_status(learner)
        if self.is_reachable:
            for each in self.learners:
                self._await_delivery(each)
            self._compare_page()
            self._compare_report()
        assert self.faults == [], self.faults

    def do(self, learner, *words, may_fail=()):
        ran = run(learner.lab, *words)
        self.steps.append(f"    {' '.join(map(str, words))} -> {ran.status}")
        assert ran.status in (0, 1) or ran.err.split()[-1] in may_fail, ran.text
        return ran

    def join(self, learner):
        # If only the answer is lost, the class has a new name that the lab has not.
        if learner.joined_as and not self.is_reachable:
            learner.name = learner.joined_as
        words = [self.network.address, "--code", self.room.code, "--name", learner.name]
        ran = self.do(learner, "class", "join", *words, may_fail=["CLASS_UNREACHABLE"])
        assert (ran.status == 0) == self.is_reachable
        if self.is_reachable:
            learner.joined_as = learner.name

    def leave(self, learner):
        self.do(learner, "class", "leave")
        learner.joined_as = None

    def submit(self, learner):
        ran = self.do(learner, "submit", "--name", learner.name, "--out", self.room.folder)
        learner.tags.add(re.search(r"-(\w+)-hand-in.zip", "".join(ran.out.split()))[1])
        learner.handed_in = self._read_status(learner)

    def rename(self, learner):
        if learner.may_rename:
            learner.name = self.chance.choice(NAMES)
            self.chance.choice([self.join, self.submit])(learner)

    def move(self, learner):
        """Within a disk, or to another. The first lab stays, or its copies would seem moved."""
        if learner is not self.learners[0]:
            moved = learner.lab.with_name(f"{learner.lab.name}m")
            end_senders(learner.lab)
            if self.chance.random() < 0.5:
                learner.lab.rename(moved)
            else:
                shutil.copytree(learner.lab, moved)
                shutil.rmtree(learner.lab)
                learner.may_rename = False
            learner.lab = moved

    def chmod(self, learner):
        """Which gives a file a new time of change, as chown and some backups do."""
        for file in learner.lab.glob(".dltlab/class/[!.]*"):
            file.chmod(0o600)
        learner.may_rename = False

    def reboot(self, learner):
        end_senders(learner.lab)

    def check(self, learner, lesson=None):
        lesson = lesson or self.chance.choice([learner.status["lesson"]] * 6 + list(LESSONS))
        checks = self.do(learner, "check", lesson, "--json").json["checks"]
        learner.failing.pop(lesson, None)
        if failed := [check["name"] for check in checks if check["status"] == "failed"]:
            learner.failing[lesson] = failed[0]
        learner.last_checked = lesson

    def solve(self, learner):
        lesson = learner.status["lesson"]
        self.do(learner, "solution", lesson, "--apply")
        self.do(learner, "land", may_fail=["NOTHING_TO_LAND"])
        learner.has_opened = True
        self.check(learner, lesson)
        assert lesson not in learner.failing

    def hint(self, learner):
        self.do(learner, self.chance.choice(["hint", "solution"]))

    def answer(self, learner):
        words = ["answer", "total", self.chance.choice("34"), "--lesson", 3]
        self.do(learner, *words, may_fail=["QUESTION_SETTLED"])

    def open(self, learner):
        self.do(learner, "lesson", self.chance.choice(LESSONS))
        learner.has_opened, learner.last_checked = True, None

    def reset(self, learner):
        words, lessons = self.chance.choice(
            [([], [learner.status["lesson"]])] * 3 + [(["--all"], LESSONS), (["--to", 3], [3])]
        )
        self.do(learner, "reset", *words, "--yes")
        taken = {n: learner.failing.pop(n) for n in lessons if n in learner.failing}
        learner.resets.append((lessons, taken, learner.has_opened))
        if words == ["--all"]:
            learner.has_opened = learner.may_rename = False
        elif words:
            learner.has_opened, learner.last_checked = True, None

    def undo(self, learner):
        ran = self.do(learner, "reset", "--undo", may_fail=["NOTHING_TO_UNDO"])
        if ran.status == 0:
            lessons, taken, had_opened = learner.resets.pop()
            learner.failing = {n: c for n, c in learner.failing.items() if n not in lessons} | taken
            learner.has_opened |= had_opened

    def stop_server(self, _):
        self.is_serving = False
        self.room.stop()

    def restart_server(self, _):
        self.room.restart(**_LIMITS)
        self.is_serving = True

    def cut(self, _):
        self.network.fault = self.chance.choice(["cut", "answers lost"])

    def mend(self, learner):
        self.network.fault = None
        if not self.is_serving:
            self.restart_server(learner)

    def reload(self, _):
        if self.is_serving:
            self.page.reload()

    def _read_status(self, learner):
        before, learner.status = learner.status, run(learner.lab, "status", "--json").json
        for old, new in zip(before.get("lessons", ()), learner.status["lessons"], strict=False):
            if new["status"] == "given" != old["status"] and "undo" not in self.steps[-1]:
                learner.failing.pop(new["lesson"], None)
        state = (learner.status["class"] or {}).get("state")
        assert (state in ("arrived", "waiting")) == bool(learner.joined_as), learner.status
        if learner.joined_as:
            learner.tags.add(learner.status["class"]["tag"])
            learner.handed_in = learner.status if state == "arrived" else None
        return learner.status

    def _await_delivery(self, learner):
        """By looking at a file, since a command would start a sender where one was lacking."""
        file = MembershipFile(Lab(learner.lab))
        wait_until(lambda: not ((delivery := file.delivery()) and delivery.is_due), seconds=60)
        if learner.joined_as and not learner.status["class"]["arrived"]:
            assert self._read_status(learner)["class"]["arrived"]

    def _compare_page(self):
        present = [each for each in self.learners if each.joined_as]
        roll, stuck = [], []
        for each in present:
            is_alike = [
                (other.joined_as == "Ada") == (each.joined_as == "Ada") for other in present
            ]
            who = [each.joined_as, f"({each.status['class']['tag']})" if sum(is_alike) > 1 else ""]
            lessons = {lesson["lesson"]: lesson for lesson in each.status["lessons"]}
            on = each.status["lesson"]
            if not each.has_opened:  # then it is the one that they work on with `check N`
                tried = [number for number, lesson in lessons.items() if lesson["attempts"]]
                on = each.stuck_at[0] if each.stuck_at else max(tried, default=0)
            has_passed = on and lessons[on]["status"] == "passed"
            roll.append([*who, on, "fail" if each.stuck_at else "passed" if has_passed else ""])
            stuck += [[*who, "Lesson {} · {}".format(*each.stuck_at)]] if each.stuck_at else []
        heading = f"{len(present)} learner{'' if len(present) == 1 else 's'}"
        # The page's own timer may overtake our request, whose answer it then drops.
        for _ in range(3):
            shown = self.page.evaluate(_READ_PAGE)
            found = (shown["heading"], sorted(shown["roll"]), sorted(shown["stuck"]))
            if found == (heading, sorted(roll), sorted(stuck)):
                return
        raise AssertionError(f"The page has {found}, and the labs {roll}, {stuck}.")

    def _compare_report(self):
        roster = read_roster(self.room.folder)
        hand_ins = list(roster.hand_ins.values())
        known = [each for each in self.learners if each.tags]
        assert (roster.broken, len(hand_ins)) == ({}, len(known))
        assert len({roster.label(each) for each in hand_ins}) == len(known)
        for each in known:
            [newest] = [hand_in for hand_in in hand_ins if hand_in.tag in each.tags]
            if each.handed_in:
                facts = ("status", "attempts", "hints", "saw_solution")
                assert [
                    [r.standing, r.attempts, r.hints, r.saw_solution] for r in newest.lessons
                ] == [[lesson[fact] for fact in facts] for lesson in each.handed_in["lessons"]]
                assert (newest.current_lesson or 1) == each.handed_in["lesson"]
            if each.joined_as:
                assert newest.stopped_at == each.stuck_at

    def _note_error(self, error):
        self.faults.append(str(error))

    def _note(self, message):
        # Chromium itself logs a request that a stopped server does not answer.
        if message.type == "error" and "net::ERR_" not in message.text:
            self.faults.append(f"{message.text} {message.location}")
