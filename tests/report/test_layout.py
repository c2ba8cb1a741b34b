"""The graph's geometry, read back from the SVG that is drawn."""

import os
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy
import pytest
from msgspec.structs import replace

from dltlab.report.layout import draw
from support.graphs import SHAPES, generated, svg_of, update_with

SEEDS = int(os.environ.get("GRAPH_SEEDS", 1))
# Closest together at a curve's ends, where it is nearest to boxes.
STEPS = (1 - numpy.cos(numpy.linspace(0, numpy.pi, 21)))[:, None] / 2
HALF_LINE, HALF_HEAD = 1.25, 4


def numbers(text):
    return [float(each) for each in re.findall(r"-?[\d.]+", text)]


def corners(rect, x=0, y=0):
    x, y = x + float(rect.get("x", 0)), y + float(rect.get("y", 0))
    return x, y, x + float(rect.get("width")), y + float(rect.get("height"))


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def within(a, b):
    return b[0] <= a[0] and b[1] <= a[1] and a[2] <= b[2] and a[3] <= b[3]


def pieces(path):
    """Rectangles that together cover the path: one for a line, and twenty for a curve."""
    found = []
    for command, text in re.findall(r"([A-Za-z])([^A-Za-z]*)", path):
        given = numpy.reshape(numbers(text), (-1, 2))
        if command == "M":
            here = given[0]
            continue
        points = numpy.array([here, *given])
        if command == "C":
            t, u = STEPS, 1 - STEPS
            points = numpy.hstack([u**3, 3 * u**2 * t, 3 * u * t**2, t**3]) @ points
        else:
            assert command == "L"
        ends = numpy.array([points[:-1], points[1:]])
        found.append(numpy.hstack([ends.min(0), ends.max(0)]).round(6))
        here = given[-1]
    return numpy.vstack(found)


class Picture:
    def __init__(self, update, aspect=None):
        svg = ElementTree.fromstring(svg_of(update, aspect))
        self.frame = numbers(svg.get("viewBox"))
        self.names, self.boxes, self.bands, self.titles = [], [], [], []
        for group in svg.findall("g[@transform]"):
            self.names.append(group.find("title").text)
            self.boxes.append(corners(group.find("*/rect"), *numbers(group.get("transform"))))
        for group in svg.findall("g[text]"):
            title = group.find("text")
            assert group.get("class") == title.text
            self.bands.append((title.text, corners(group.find("rect"))))
            if title.get("transform"):
                x, y, _ = numbers(title.get("transform"))
                self.titles.append((x - 10, y - 28, x + 2, y + 28))
            else:
                x, y = float(title.get("x")), float(title.get("y"))
                self.titles.append((x, y - 10, x + 56, y + 2))
        self.arrows = [
            (int(path.get("data-from")), int(path.get("data-to")), path.get("d"))
            for path in svg.findall("g/path")
        ]

    @property
    def links(self):
        return sorted((self.names[a], self.names[b]) for a, b, _ in self.arrows)

    @property
    def labels(self):
        """What each box lies on, even in part."""
        return {
            name: [title for title, band in self.bands if overlap(box, band)]
            for name, box in zip(self.names, self.boxes, strict=True)
        }

    def check(self):
        solid, bands = self.boxes + self.titles, [band for _, band in self.bands]
        assert all(within(each, self.frame) for each in solid + bands)
        assert not any(overlap(a, b) for each in (solid, bands) for a, b in combinations(each, 2))
        assert all(within(box, band) for box in solid for band in bands if overlap(box, band))
        left, top, right, bottom = numpy.reshape(solid, (-1, 4)).T
        for source, target, path in self.arrows:
            covered, (start_x, start_y, *_, x, y) = pieces(path), numbers(path)
            covered += numpy.array([-1, -1, 1, 1]) * HALF_LINE
            covered = numpy.vstack(
                [covered, numpy.array([-1, -1, 1, 1]) * HALF_HEAD + [x, y, x, y]]
            )
            assert within((*covered[:, :2].min(0), *covered[:, 2:].max(0)), self.frame)
            x0, y0, x1, y1 = covered.T[:, :, None]
            is_hit = (x0 < right) & (left < x1) & (y0 < bottom) & (top < y1)
            # Only its first pieces touch its source, and only its last its target.
            is_hit[:3, source] = is_hit[-2:, target] = False
            assert not is_hit.any(), path
            assert within((start_x, start_y) * 2, self.boxes[source])
            assert overlap((x - 3, y - 3, x + 3, y + 3), self.boxes[target])
        return self


@pytest.mark.parametrize("shape", SHAPES)
def test_any_graph_is_drawn_whole_and_apart_and_under_its_own_labels(shape):
    sizes = [(3, 0.5), (9, None), (9, 0.3), (30, 0.1), (31, 1.4), (200, None)]
    for seed in range(SEEDS):
        for count, aspect in sizes:
            update = generated(shape, count, seed)
            picture = Picture(update, aspect).check()
            infos = [dataset.info for dataset in update.datasets.values()]
            links = {(a.name, info.name.name) for info in infos for a in info.inputs}
            links |= {(a, info.name.name) for info in infos for a in info.outside_inputs}
            assert picture.links == sorted(links)
            for name, labels in picture.labels.items():
                assert labels == re.findall("^(bronze|silver|gold)_", name)


@pytest.mark.parametrize("aspect", [None, 0.1])
@pytest.mark.parametrize(
    "inputs",
    [
        {"a": [], "b": ["a"], "c": ["a", "b"]},
        {"a": ["/in/a"], "made": [], "b": ["a", "made"], "c": ["b", "a"], "alone": []},
        {"reader": ["c"], "a": ["/in", "c"], "b": ["a"], "c": ["b"], "x": ["y"], "y": ["x"]},
        {f"t{n}": [f"t{m}" for m in range(n)] for n in range(25)},
        {"many_flows": [f"/in/{n}" for n in range(100)]},
        {},
    ],
    ids=["skip", "mixed", "cycles", "complete", "flows", "empty"],
)
def test_every_read_is_an_arrow(inputs, aspect):
    picture = Picture(update_with(inputs), aspect).check()
    assert picture.links == sorted((a, b) for b, reads in inputs.items() for a in reads)


def test_arrows_do_not_cross_where_they_need_not():
    inputs = {f"t{n}": [f"t{n * 7 % 11 % n}"] if n else [] for n in range(40)}
    picture = Picture(update_with(inputs))
    ends = [(numbers(path)[:2], numbers(path)[-2:]) for _, _, path in picture.arrows]
    for (a, a_end), (b, b_end) in combinations(ends, 2):
        assert a[0] != b[0] or (a[1] - b[1]) * (a_end[1] - b_end[1]) >= 0


def test_each_layer_has_one_band_although_its_tables_lie_at_several_depths():
    inputs = {"bronze_a": ["/a"], "silver_a": ["bronze_a"], "silver_b": ["silver_a"]}
    inputs |= {"gold_a": ["bronze_a"], "gold_b": ["silver_b"]}
    assert [title for title, _ in Picture(update_with(inputs)).bands] == [
        "bronze",
        "silver",
        "gold",
    ]


def test_a_graph_with_a_query_that_is_not_resolved_may_lack_arrows():
    update = update_with({"a": [], "b": ["a"]})
    for dataset in update.datasets.values():
        assert draw(update).may_lack_arrows
        dataset.info = replace(dataset.info, columns=(("id", "int"),))
    assert not draw(update).may_lack_arrows


def test_a_chain_runs_down_a_narrow_frame():
    chain = update_with({"a": [], "b": ["a"], "c": ["b"]})
    assert [draw(chain, aspect=a).runs_down for a in (None, 1, 9)] == [False, True, False]


def test_counts_move_nothing_while_an_update_runs():
    update = generated("sparse", 12, 0)
    late = Picture(update)
    for dataset in update.datasets.values():
        dataset.counts.clear()
    early = Picture(update)
    assert (early.boxes, early.arrows) == (late.boxes, late.arrows)


def test_long_names_that_differ_at_either_end_can_be_told_apart():
    names = [f"{start}_{'long_' * 20}{end}" for start in "ab" for end in "xy"]
    boxes = draw(update_with({name: [] for name in names})).boxes
    assert len({box.text.name.text for box in boxes}) == 4
