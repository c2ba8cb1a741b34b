"""Random walks of a class. WALKS says how many, and WALK_SEED the first seed."""

import os
from datetime import timedelta

import pytest

from dltlab.classroom.live import board
from support.class_walk import Walk, course_in
from support.forked_senders import forked_senders

FIRST_SEED = int(os.environ.get("WALK_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WALKS", "3")))


@pytest.fixture(scope="module")
def quick_senders():
    with forked_senders():
        yield


@pytest.fixture(scope="module")
def page(browser):
    """One for all the walks, since a new one costs as much as several steps."""
    with browser.new_page() as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.usefixtures("no_engine", "quick_senders")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_instructor_sees_what_each_lab_says(seed, tmp_path, page, monkeypatch):
    monkeypatch.setattr(board, "STUCK_AFTER", timedelta())
    monkeypatch.setattr(os, "fsync", lambda _: None)  # no step cuts the power
    Walk(seed, tmp_path, course_in(tmp_path), page).run()
