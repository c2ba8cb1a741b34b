"""Progress reaches the class when it can, and the learner sees whether it has."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from dltlab.classroom.live import client, sender
from dltlab.course.membership import MembershipFile
from support.commands import run
from support.live_class import end_senders, senders
from support.page import LAPTOP, MARKUP, Screen, serving
from support.project import wait_until
from support.relay import Relay

pytestmark = pytest.mark.slow


def status(tutor):
    return run(tutor.lab.root, "status", "--json").json["class"]


def test_one_sender_waits_and_a_command_replaces_it_after_a_reboot(tutor, room):
    assert status(tutor) is None
    client.join(tutor.lab, room.address, room.code, "Sam")
    assert (status(tutor)["arrived"], senders(tutor.lab.root)) == (True, [])
    room.stop()
    for lesson in tutor.course.lessons:
        tutor.next_hint(lesson)
    assert len(senders(tutor.lab.root)) == 1
    end_senders(tutor.lab.root)
    assert "has not arrived yet" in run(tutor.lab.root, "status").text
    wait_until(lambda: "did not answer" in (status(tutor)["trouble"] or ""), seconds=60)
    room.start()
    wait_until(lambda: [r.hints for r in room.hand_ins()[0].lessons] == [1, 1, 1], seconds=60)
    wait_until(lambda: status(tutor)["arrived"], seconds=20)


@pytest.mark.parametrize(("days", "arrives"), [(6, True), (8, False)])
def test_the_sender_tries_for_a_week_and_ever_less_often(tutor, room, monkeypatch, days, arrives):
    """On a clock of the test's own, which leaps over most of the outage."""
    client.join(tutor.lab, room.address, room.code, "Sam")
    monkeypatch.setattr(MembershipFile, "wake_sender", lambda _: None)
    tutor.next_hint(tutor.lesson(1))
    clock, tries = SimpleNamespace(now=0.0), []

    def sleep(seconds):
        clock.now += 3600 if clock.now > 300 else 4 * seconds
        network.fault = "cut" if clock.now < days * 86400 else None

    def answers(address, real=client.answers):
        tries.append(clock.now)
        return real(address)

    with Relay(room.port) as network:
        with MembershipFile(tutor.lab).editing() as membership:
            membership.address, network.fault = network.address, "cut"
        monkeypatch.chdir(tutor.lab.root)
        monkeypatch.setattr(client, "answers", answers)
        monkeypatch.setattr(
            sender, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep)
        )
        assert sender.follow() == arrives
    assert room.hand_ins()[0].result(1).hints == arrives
    early = [moment for moment in tries if moment < 300]
    assert (early[1] - early[0], early[-1] - early[-2]) == (1, 15)


@pytest.mark.usefixtures("no_engine")
def test_a_learner_with_only_a_browser(project, tutor, room, browser):
    def board():
        return room.get("/board", room.server.token)[1]

    with serving(project, "--no-browser") as ui, browser.new_context(viewport=LAPTOP) as context:
        screen = Screen(context, ui.address, seconds=60)
        button, card = screen["#live-class"], screen["#live-class-card"]
        button.click()
        card.get_by_label("Address").fill(room.address)
        card.get_by_label("Code").fill("wrong")
        card.get_by_label("Your name").fill(MARKUP)
        screen.picture("class-join")
        screen.page.keyboard.press("Enter")
        screen.sees(".toast", "not this class's code")
        card.get_by_label("Code").fill(room.code)
        screen.page.keyboard.press("Enter")
        expect(button).to_have_text("Sent to class")
        expect(card).to_contain_text(MARKUP)

        room.stop()
        tutor.next_hint(tutor.lesson(1))
        expect(button).to_have_text("Not sent yet")
        screen.picture("class-late")
        assert screen.serious_faults() == []
        end_senders(tutor.lab.root)  # so the page has to start one
        room.start()
        expect(button).to_have_text("Sent to class")
        assert room.hand_ins()[0].result(1).hints == 1

        screen.button("Leave the class").click()
        expect(card).to_contain_text("You have left")
        assert "0 learners" in board()
        screen.button("Join", "#live-class-card").click()
        expect(button).to_have_text("Sent to class")
        assert ("1 learner" in board(), screen.faults) == (True, [])
