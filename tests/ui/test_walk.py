"""Random walks of the page. WALKS says how many, and WALK_SEED the first seed."""

import os

import pytest

from support.page_walk import PageWalk

FIRST_SEED = int(os.environ.get("WALK_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WALKS", "3")))


@pytest.mark.jvm
@pytest.mark.parametrize("seed", SEEDS)
def test_two_tabs_and_a_terminal_agree_and_lose_no_typing(seed, project, browser):
    PageWalk(seed, project, browser).walk()
