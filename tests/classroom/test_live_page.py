"""What the instructor sees."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from dltlab.classroom.live.board import board_of
from support.live_class import hand_in, record

MARKUP = '<img src=x onerror="document.title=1">`<b>`'


def board(*records, has_names=True, later=timedelta()):
    return board_of(list(records), datetime.now(UTC) + later, has_names=has_names)


def test_who_is_on_which_lesson():
    shown = board(record("b", 2), record("A", 2), record("C", 3), record("D", None))
    names = {each.number: [person.name for person in each.people] for each in shown.stations}
    assert names == {0: ["D"], 1: [], 2: ["A", "b"], 3: ["C"]}


def test_stuck_is_ten_minutes_at_one_check_until_they_go_home():
    room = [record("Nine", 2, "The rule", 9), record("Ten", 2, "The rule", 10), record("Fine", 2)]

    def stuck(**later):
        jams = board(*room, later=timedelta(**later)).jams
        return [(wait.name, wait.minutes) for jam in jams for wait in jam.waits]

    assert (stuck(), stuck(minutes=1)) == ([("Ten", 10)], [("Ten", 11), ("Nine", 10)])
    assert stuck(hours=3) == []


def test_the_commonest_mistake_comes_first():
    room = [record("A", 2, "The rule", mistake=why) for why in ("NULL", "Backwards", "Backwards")]
    assert [(m.text, m.people) for m in board(*room).mistakes] == [("Backwards", 2), ("NULL", 1)]


def test_predictions_are_counted_and_one_persons_words_stay_off_the_projector():
    room = [record("A", answer=answer) for answer in ("5", "4", "4", "Samira")]
    [private], [public] = board(*room).predictions, board(*room, has_names=False).predictions
    assert (private.right, private.wrong, private.wrong_answers) == (1, 3, {"4": 2, "Samira": 1})
    assert (public.wrong, public.wrong_answers) == (3, {"4": 2})


@pytest.mark.slow
def test_a_learners_wrong_clock_does_not_count(room):
    room.enter("Behind", failing="The rule", minutes=1, clock=-timedelta(hours=1))
    room.enter("Ahead", failing="The rule", minutes=12, clock=timedelta(days=1))
    [jam] = board(*room.hand_ins()).jams
    assert [(wait.name, wait.minutes) for wait in jam.waits] == [("Ahead", 12)]


@pytest.mark.slow
def test_the_page_follows_the_room_and_keeps_text_as_text(room, page):
    page.goto(room.server.page)
    expect(page.locator("#lessons")).to_contain_text("Nobody has joined")
    key = room.enter(MARKUP, failing=MARKUP, minutes=11, mistake=MARKUP, answer=MARKUP)
    expect(page.locator("#roll")).to_contain_text(MARKUP)
    for panel in ("#jams", "#mistakes", "#predictions"):
        expect(page.locator(panel)).to_contain_text("<img src=x")
    assert page.locator("img").count() == 0
    room.stop()
    expect(page.locator("#lost")).to_be_visible()
    room.start()
    room.send(key, hand_in(MARKUP, on=3))
    expect(page.locator("#roll")).to_contain_text("Title 3")
    expect(page.locator("#lost")).to_be_hidden()
    page.get_by_role("button", name="Hide names").click()
    expect(page.locator("h1:visible")).to_have_text("1 learner")
    assert "onerror" not in page.content()


@pytest.mark.slow
def test_the_projector_is_sent_no_name_and_shows_no_token(room, page):
    room.enter("Samira", failing="The rule", minutes=11, answer="4")
    assert "samira" not in room.get("/board?projector", room.server.token)[1].lower()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for visit in (lambda: page.goto(room.server.projector_page), page.reload):
        visit()
        expect(page.locator("#jams")).to_contain_text("For up to 11 minutes")
        assert room.server.token not in page.url + page.content()
    assert [url for url in asked if not url.endswith("projector")] == []


@pytest.mark.slow
def test_the_code_does_not_open_the_page(room, page):
    room.enter("Samira")
    page.goto(f"{room.address}/?token={room.code}")
    expect(page.get_by_text("This page is the instructor's")).to_be_visible()
    assert "Samira" not in page.content()
