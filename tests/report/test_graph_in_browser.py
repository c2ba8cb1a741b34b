"""The graph as Chromium measures it, with real fonts."""

import pytest

from dltlab.catalog.lab import Lab
from dltlab.events.history import History
from dltlab.report.pages import render
from dltlab.report.pipeline_page import pipeline_page
from support.graphs import SHAPES, generated, svg_of
from support.past_updates import PastUpdate

pytestmark = pytest.mark.slow

FAULTS = """() => [...document.querySelectorAll("svg.graph")].flatMap((svg) => {
  const all = (selector, root = svg) => [...root.querySelectorAll(selector)];
  const at = (node) => node.getBoundingClientRect();
  const within = (a, b) => b.left <= a.left && a.right <= b.right && b.top <= a.top && a.bottom <= b.bottom;
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const faults = [];
  for (const group of all("[data-box], g:has(> .band)")) {
    const texts = all("text", group).filter((text) => text.textContent);
    const box = at(group.querySelector("rect"));
    if (!within(box, at(svg))) faults.push(`outside the drawing: ${group.textContent}`);
    for (const text of texts) {
      if (!within(at(text), box)) faults.push(`outside its box: ${text.textContent}`);
      const isBeside = (other) => other !== text && Math.abs(other.getAttribute("y") - text.getAttribute("y")) < 2;
      if (texts.some((other) => isBeside(other) && overlap(at(text), at(other)))) faults.push(`over text: ${text.textContent}`);
    }
  }
  const [frame, solid] = [at(svg), all(".box, .title").map(at)];
  for (const arrow of all(".arrow")) {
    if (!within(at(arrow), frame)) faults.push(`outside the drawing: ${arrow.outerHTML}`);
    const length = arrow.getTotalLength();
    for (let along = 1; along < length; along += Math.max(length / 40, 8)) {
      const point = arrow.getPointAtLength(along);
      const [x, y] = [point.x + frame.x, point.y + frame.y];
      if (solid.some((box) => box.left < x && x < box.right && box.top < y && y < box.bottom)) faults.push(`crosses: ${arrow.outerHTML}`);
    }
  }
  return faults;
})"""


def test_text_stays_in_its_box_and_arrows_clear_of_it(browser):
    sizes = [(8, None), (14, 0.1), (32, None)]
    graphs = [svg_of(generated(shape, n, 0), aspect) for shape in SHAPES for n, aspect in sizes]
    page = browser.new_page()
    style = "body { font-family: system-ui }" + render("shared/figures.css")
    page.set_content(f"<style>{style}</style>{''.join(graphs)}")
    assert page.locator("svg.graph").count() == len(graphs)
    assert page.evaluate(FAULTS) == []


def test_a_report_shows_a_wide_graph_whole_until_asked_for_its_full_size(browser, tmp_path):
    lab = Lab(tmp_path / "lab")
    with PastUpdate(lab) as update:
        for number in range(12):
            update.dataset(f"t{number}", inputs=[f"t{number - 1}"] if number else [])
    page = browser.new_page()
    page.set_content(pipeline_page(lab, next(History(lab).newest_first()), is_practice=False))
    graph = page.locator(".graph")
    assert graph.bounding_box()["width"] < page.viewport_size["width"]
    page.get_by_label("Full size").check()
    assert graph.bounding_box()["width"] == int(graph.get_attribute("width"))
