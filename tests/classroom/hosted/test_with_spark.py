"""Three seats do lessons in Chromium while the class page follows, and are kept apart."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from dltlab.course.course import Course

pytestmark = pytest.mark.jvm

PATIENCE_SECONDS = 240
NUMBERS = (1, 2, 3)

# Run as one seat. It is told its neighbour's ports, which `ss` would show it, and finds its own.
KNOCK = """
import json, os, sys
from dataclasses import replace
from pathlib import Path

import grpc
from confluent_kafka import KafkaException, Producer

from dltlab.catalog.lab import Lab
from dltlab.engine.control import Engine
from dltlab.engine.spark import CHANNEL_OPTIONS, authorization
from dltlab.hub.client import Hub, _client_settings


def spark(address, *headers):
    # An empty request: whoever is let in is told what is wrong with it.
    with grpc.insecure_channel(address.endpoint, CHANNEL_OPTIONS) as channel:
        try:
            call = channel.unary_unary("/spark.connect.SparkConnectService/Config")
            call(b"", metadata=headers, timeout=120)
        except grpc.RpcError as error:
            known = {"UNAUTHENTICATED": "refused", "UNAVAILABLE": "down", "DEADLINE_EXCEEDED": "silent"}
            return known.get(error.code().name, "answered")
    return "answered"


def kafka(settings):
    errors = []
    client = Producer(settings | {"error_cb": errors.append})
    for _ in range(4 if "sasl.password" not in settings else 60):
        try:
            client.list_topics(timeout=1)
            return "answered"
        except KafkaException:
            client.poll(0)
        if any(error.name() == "_AUTHENTICATION" for error in errors):
            return "refused"
    return "silent"


engine = Engine.warm().status().address
broker = Hub(Lab(Path(os.environ["DLTLAB_LAB"]))).broker.status().address
other_engine, other_broker = (replace(a, port=int(p)) for a, p in zip((engine, broker), sys.argv[1:]))
print(json.dumps({
    "own engine": spark(engine, authorization(engine)),
    "other engine, own token": spark(other_engine, authorization(engine)),
    "other engine, no token": spark(other_engine),
    "own broker": kafka(_client_settings(broker)),
    "other broker, own password": kafka(_client_settings(other_broker)),
    "other broker, no password": kafka({"bootstrap.servers": other_broker.endpoint, "log_level": 0}),
}))
"""


@pytest.fixture(scope="module")
def host(hosting):
    with hosting(has_engine=True) as made:
        made.said = made.up(*made.flags, "--seats=3", f"--shared={made.shared}")
        yield made


@pytest.fixture(scope="module")
def screens(host, sign_in):
    room = host.scratch.record
    opened = [sign_in(room, name, PATIENCE_SECONDS) for name in room.seats]
    yield opened
    for screen in opened:
        screen.page.context.close()
    assert [fault for screen in opened for fault in screen.faults] == []


def port_of(seat, server):
    [state] = (seat.home / ".cache/dltlab").glob(f"{server}/state.json")
    return json.loads(state.read_text())["address"]["port"]


def test_three_seats_do_lessons_while_the_class_page_follows(host, screens, browser):
    names, course = host.scratch.record.seats, Course.built_in()
    board = browser.new_page()
    board.goto(host.said["class_page"])

    def shows(title, name, standing):
        row = board.locator("#roll tr", has=board.locator("th", has_text=title))
        expect(row.locator(f"span{standing}", has_text=name)).to_be_visible()

    for screen in screens:
        screen.query(course.lesson(1).plan.solution_sql)
        screen.press("Download the data", "#side")
        screen.press("Check")
        assert "Lesson 1 passed" in screen["#panel-check"].text_content()
    for name in names:
        shows("Raw", name, ".passed")

    right = course.lesson(2).solution["bronze.py"]
    wrong = right.replace('.withColumnRenamed("First Name", "First_Name")', "")
    for screen, text in zip(screens, (right, right, wrong), strict=True):
        screen.show("Check")
        screen.press("Next: Bronze", "#below")
        screen.sees("#lesson-text h2", "Bronze")
        screen.edit("bronze.py", text)
    # Side by side: each job is waited for only once all three have begun.
    with screens[0].job(), screens[1].job(), screens[2].job():
        for screen in screens:
            screen.button("Check", "#top").click()
            screen.until(lambda s=screen: skip_questions(s) or s._job()["kind"] == "check")
    verdicts = [screen["#panel-check"].text_content() for screen in screens]
    assert ["Lesson 2 passed" in each for each in verdicts] == [True, True, False], verdicts
    for name, standing in zip(names, (".passed", ".passed", ":not(.passed)"), strict=True):
        shows("Bronze", name, standing)
    expect(board.locator("#mistakes")).to_contain_text("Lesson 2")

    screens[2].edit("bronze.py", right)
    screens[2].press("Check")
    assert "Lesson 2 passed" in screens[2]["#panel-check"].text_content()
    shows("Bronze", names[2], ".passed")
    screens[2].picture("room-lesson-2")
    for number in NUMBERS:  # each has used the room's JARs, and fetched none
        assert list(host.scratch.seat(number).home.glob(".cache/dltlab/jars/*.jar")) == []


def skip_questions(screen):
    if (skip := screen.button("Skip the questions")).is_visible():
        skip.click()


def test_each_seat_is_shut_out_of_the_others(host, screens):
    scratch = host.scratch
    seats = [scratch.seat(number) for number in NUMBERS]
    neighbours = [*seats[1:], seats[0]]

    def start(seat):
        scratch.dltlab(seat, "engine", "start")
        scratch.dltlab(seat, "hub", "start")

    def knock(seat, other):
        ran = scratch.python(seat, "-c", KNOCK, port_of(other, "engine"), port_of(other, "hubs/*"))
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(start, seats))
        answers = list(pool.map(knock, seats, neighbours))
    assert answers == 3 * [
        {
            "own engine": "answered",
            "other engine, own token": "refused",
            "other engine, no token": "refused",
            "own broker": "answered",
            "other broker, own password": "refused",
            "other broker, no password": "silent",
        }
    ]
    for screen, seat, other in zip(screens, seats, neighbours, strict=True):
        for file in ("lab/dltlab.toml", ".cache/dltlab/engine/state.json"):
            assert (other.home / file).exists()
            assert "Permission denied" in seat.run(["cat", str(other.home / file)]).stderr
        visit = screen.page.context.new_page()
        assert visit.goto(f"{host.said['address']}/user/{other.name}/").status == 403
        assert visit.locator("#lesson-text").count() == 0
