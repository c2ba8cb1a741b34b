"""Nobody's hand-in replaces another's, and nobody is counted twice."""

import shutil
import socket
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import pytest

from dltlab.catalog.lab import Lab
from dltlab.classroom.hand_in import make_hand_in, packed, read_hand_in
from dltlab.classroom.hosted.joining import join_as_seat
from dltlab.classroom.live import client
from dltlab.classroom.roster import read_roster
from dltlab.classroom.submitting import write_hand_in
from dltlab.course import identity
from dltlab.course.course import Course
from dltlab.course.membership import MembershipFile
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.records import to_json
from support.commands import run


@pytest.fixture
def inbox(project):
    (project.folder / "inbox").mkdir(exist_ok=True)
    return project.folder / "inbox"


def copy_of(tutor, name):
    lab = Lab(shutil.copytree(tutor.lab.root, tutor.lab.root.with_name(name)))
    return Tutor(lab, Course.of(lab), pytest.fail, print, print)


def submit(tutor, name, out):
    return write_hand_in(make_hand_in(tutor, name), out)


def listed(inbox):
    return sorted((h.name, h.result(1).hints) for h in read_roster(inbox).hand_ins.values())


def hint(tutor):
    tutor.next_hint(tutor.lesson(1))


def test_copies_of_a_lab_that_has_handed_in_are_learners_of_their_own(tutor, inbox):
    names = ["Sam", "Sam", "sam", "SAM", "S.a.m", "Sám", "!", "?", "𠀀" * 200]
    submit(tutor, names[0], inbox)
    for number, name in enumerate(names[1:]):
        submit(copy_of(tutor, f"copy-{number}"), name, inbox)
    roster = read_roster(inbox)
    labels = {roster.label(each) for each in roster.hand_ins.values()}
    assert (len(labels), roster.superseded) == (len(names), {})
    assert {label for label in labels if "(" not in label} == set(names[-3:])


def test_of_those_who_name_one_file_at_one_moment_one_gets_it(tutor, inbox):
    made = [make_hand_in(copy_of(tutor, f"copy-{n}"), "Sam") for n in range(6)]
    with ThreadPoolExecutor(len(made)) as pool:
        writes = [pool.submit(write_hand_in, each, inbox / "sam.zip") for each in made]
    [winner] = [each for each, write in zip(made, writes, strict=True) if not write.exception()]
    loser = next(each for each in made if each is not winner)
    with pytest.raises(DltlabError, match=f"another learner, Sam .{winner.record.tag}"):
        write_hand_in(loser, inbox / "sam.zip")
    assert (inbox / "sam.zip").read_bytes() == winner.contents


def test_the_newest_counts_whatever_its_name_its_clock_or_its_copies(tutor, inbox):
    submit(tutor, "Sam", inbox)
    hint(tutor)
    late = make_hand_in(tutor, "Samira").record
    late.time -= timedelta(days=400)
    for name in ("a.zip", "a (1).zip"):
        (inbox / name).write_bytes(packed(late, {}))
    assert listed(inbox) == [("Samira", 1)]


def test_a_lab_that_has_moved_is_the_same_learner(tutor, inbox):
    submit(tutor, "Sam", inbox / "sam.zip")
    submit(tutor, "Sam", inbox)
    for disk in ("second", "third"):
        old, tutor = tutor, copy_of(tutor, disk)
        shutil.rmtree(old.lab.root)
        hint(tutor)
        submit(tutor, "sam", inbox / "sam.zip")
    assert listed(inbox) == [("sam", 2)]


def test_a_lab_that_goes_on_after_it_seemed_to_move_was_copied(tutor, inbox, monkeypatch):
    submit(tutor, "Sam", inbox)
    copies = {name: copy_of(tutor, name) for name in ("Sam", "Ada")}
    out_of_sight = tutor.lab.root.rename(inbox / "lab")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "another-laptop")
        for name, copy in copies.items():
            submit(copy, name, inbox)
    out_of_sight.rename(tutor.lab.root)
    assert listed(inbox) == [("Ada", 0), ("Sam", 0)]
    hint(tutor)
    submit(tutor, "Sam", inbox)
    assert listed(inbox) == [("Ada", 0), ("Sam", 0), ("Sam", 1)]


def test_a_copy_is_known_while_its_original_is_near(tutor, inbox, monkeypatch):
    """Though the machine has another name by then, or the original has."""
    submit(tutor, "Sam", inbox / "sam.zip")
    first, second = copy_of(tutor, "first"), copy_of(tutor, "second")
    with monkeypatch.context() as later:
        later.setattr(socket, "gethostname", lambda: "on-another-network")
        submit(first, "Sam", inbox)
    tutor.lab.root.rename(tutor.lab.root.with_name("renamed"))
    with pytest.raises(DltlabError, match="another learner"):
        submit(second, "Sam", inbox / "sam.zip")
    assert listed(inbox) == [("Sam", 0), ("Sam", 0)]


def test_a_lab_that_has_moved_and_left_a_link_is_the_same_learner(tutor, inbox):
    submit(tutor, "Sam", inbox)
    moved = copy_of(tutor, "other-disk")
    shutil.rmtree(tutor.lab.root)
    tutor.lab.root.symlink_to(moved.lab.root)
    submit(moved, "Sam", inbox)
    assert listed(inbox) == [("Sam", 0)]


def test_work_done_after_a_backup_was_put_back_is_not_hidden(tutor, inbox):
    """As rsync does it, which leaves alone the files that are the same."""
    submit(tutor, "Sam", inbox / "1.zip")
    file = tutor.lab.store / "class/identity.json"
    backup = file.read_bytes()
    for name in ("2.zip", "3.zip"):
        submit(tutor, "Sam", inbox / name)
    file.write_bytes(backup)
    hint(tutor)
    submit(tutor, "Sam", inbox)
    assert ("Sam", 1) in listed(inbox)


def test_a_lab_that_is_looked_at_while_it_hands_in_is_no_copy_of_itself(tutor, inbox):
    submit(tutor, "Sam", inbox)
    file = identity.IdentityFile(tutor.lab)
    read_before = file.read()
    submit(tutor, "Sam", inbox)
    assert file.whereabouts(read_before) in ("in place", "moved")


def test_two_who_hand_in_from_one_lab_are_both_named(tutor, inbox):
    for name in ("Ann", "BOB", "Bob"):
        submit(tutor, name, inbox / f"{name}-{name.isupper()}.zip")
    ran = run(tutor.lab.root, "class", "report", inbox, "--json")
    assert [(each["name"], each["other_names"]) for each in ran.json["learners"]] == [
        ("Bob", ["Ann"])
    ]
    assert "Bob, also as Ann" in (inbox / "class-report.html").read_text()
    assert (inbox / "class-report.csv").read_text().rstrip().endswith(",Ann")


def test_out_takes_a_folder_that_is_not_there_yet(tutor, inbox):
    for lab in (tutor.lab, copy_of(tutor, "copy").lab):
        assert run(lab.root, "submit", "--name", "Sam", "--out", f"{inbox}/new/").status == 0
    assert listed(inbox / "new") == [("Sam", 0), ("Sam", 0)]


@pytest.mark.parametrize(
    ("commands", "name", "expected"),
    [
        (["reset --all --yes"], "Bob", [("Ann", 1), ("Bob", 0)]),
        (["reset --all --yes"], "Ann", [("Ann", 0)]),
        (["reset --all --yes", "reset --undo"], "Anna", [("Anna", 1)]),
        (["reset --labs {lab} --archive {lab}.tar.gz --yes"], "Ann", [("Ann", 0), ("Ann", 1)]),
    ],
)
def test_who_has_a_lab_after_a_reset(tutor, inbox, commands, name, expected):
    hint(tutor)
    submit(tutor, "Ann", inbox)
    for command in commands:
        assert run(tutor.lab.root, *command.format(lab=tutor.lab.root).split()).status == 0
    submit(tutor, name, inbox)
    assert listed(inbox) == expected


def test_a_hand_in_without_a_learners_id_is_read_and_gives_way(tutor, inbox):
    record = msgspec.to_builtins(make_hand_in(tutor, "Sam").record)
    old = {k: v for k, v in record.items() if k not in ("learner_id", "serial", "continues")}
    for file, changes in {"sam": {}, "namesake": {"lab_id": "x"}, "ada": {"name": "Ada"}}.items():
        with zipfile.ZipFile(inbox / f"{file}.zip", "w") as archive:
            archive.writestr("hand-in.json", to_json(old | changes))
    hint(tutor)
    submit(tutor, "Sam", inbox)
    assert listed(inbox) == [("Ada", 0), ("Sam", 0), ("Sam", 1)]


@pytest.mark.slow
def test_a_learner_who_has_lost_their_key_is_the_same_learner(tutor, room):
    client.join(tutor.lab, room.address, room.code, "Sam")
    MembershipFile(tutor.lab).path.unlink()
    room.restart()
    hint(tutor)
    client.join(tutor.lab, room.address, room.code, "Samira")
    assert (listed(room.folder), len(list(room.folder.glob("*.zip")))) == ([("Samira", 1)], 1)


@pytest.mark.slow
def test_a_classmates_hand_in_or_lab_does_not_stand_in_for_them(tutor, room):
    client.join(tutor.lab, room.address, room.code, "Sam")
    [file] = room.folder.glob("*.zip")
    theirs, copy = file.read_bytes(), copy_of(tutor, "copy")
    hint(copy)
    assert run(copy.lab.root, "status", "--json").json["class"]["state"] == "paused"
    assert not client.hand_in(copy.lab)
    client.leave(copy.lab)
    client.join(copy.lab, room.address, room.code, "Ada")
    record = read_hand_in(file)
    record.serial, record.continues = 99, {record.learner_id: 99}
    room.send(room.admit("Eve", lab_id=record.lab_id), packed(record, {}))
    assert listed(room.folder) == [("Ada", 1), ("Eve", 0), ("Sam", 0)]
    assert file.read_bytes() == theirs and "3 learners" in room.get("/board", room.server.token)[1]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["--all", "--labs {lab} --archive {lab}.tar.gz"])
def test_the_next_learner_takes_the_last_ones_place_on_the_page_only(tutor, room, command):
    client.join(tutor.lab, room.address, room.code, "Ann")
    run(tutor.lab.root, "reset", *command.format(lab=tutor.lab.root).split(), "--yes")
    client.join(tutor.lab, room.address, room.code, "Bob")
    board = room.get("/board", room.server.token)[1]
    assert ("Ann" in board, "Bob" in board) == (False, True)
    assert listed(room.folder) == [("Ann", 0), ("Bob", 0)]


@pytest.mark.slow
def test_a_room_that_restarts_keeps_a_seats_name_and_its_leave(tutor, room):
    join_as_seat(tutor.lab, room.address, room.code, "seat01")
    client.join(tutor.lab, room.address, room.code, "Sam")
    join_as_seat(tutor.lab, room.address, room.code, "seat01")
    client.leave(tutor.lab)
    join_as_seat(tutor.lab, room.address, room.code, "seat01")
    assert listed(room.folder) == [("Sam", 0)]
    assert "0 learners" in room.get("/board", room.server.token)[1]


@pytest.mark.slow
def test_a_container_that_is_made_again_goes_on_handing_in(tutor, room, monkeypatch):
    """It has another host name, and its start sets the files' owner or mode."""
    client.join(tutor.lab, room.address, room.code, "Sam")
    monkeypatch.setattr(MembershipFile, "wake_sender", lambda _: None)
    monkeypatch.setattr(socket, "gethostname", lambda: "0123456789ab")
    for file in tutor.lab.store.rglob("*"):
        file.chmod(0o700)
    hint(tutor)
    assert client.hand_in(tutor.lab)
    assert listed(room.folder) == [("Sam", 1)]


@pytest.mark.slow
def test_machines_made_from_one_image_are_learners_of_their_own(tutor, room, monkeypatch):
    """Their files are the same in every respect."""
    monkeypatch.setattr(identity, "_mark_of", lambda _: (1, 1))
    client.join(tutor.lab, room.address, room.code, "Teacher")
    image = {file: file.read_bytes() for file in tutor.lab.store.glob("class/*.json")}
    for name in ("Ann", "Bob"):
        for file, contents in image.items():
            file.write_bytes(contents)
        monkeypatch.setattr(socket, "gethostname", lambda name=name: f"laptop-of-{name}")
        client.join(tutor.lab, room.address, room.code, name)
    assert [name for name, _ in listed(room.folder)] == ["Ann", "Bob", "Teacher"]


@pytest.mark.slow
def test_a_cleared_lab_sends_what_is_due_and_its_archive_sends_nothing(tutor, room, monkeypatch):
    client.join(tutor.lab, room.address, room.code, "Sam")
    monkeypatch.setattr(MembershipFile, "wake_sender", lambda _: None)
    hint(tutor)
    lab, archive = tutor.lab.root, tutor.lab.root.with_name("old.tar.gz")
    assert run(lab, "reset", "--labs", lab, "--archive", archive, "--yes").status == 0
    with tarfile.open(archive) as tar:
        tar.extractall(lab.with_name("marking"), filter="data")
    assert not client.hand_in(Lab(lab.with_name("marking") / lab.name))
    assert listed(room.folder) == [("Sam", 1)]


@pytest.mark.slow
def test_a_lab_that_is_deleted_while_it_hands_in_stays_deleted(tutor, room, monkeypatch):
    client.join(tutor.lab, room.address, room.code, "Sam")
    monkeypatch.setattr(client, "post", lambda *_: shutil.rmtree(tutor.lab.root))
    client.hand_in(tutor.lab)
    assert not tutor.lab.root.exists()
