"""Updates that have only a graph: given by hand, or generated from a seed."""

from random import Random

from dltlab import events
from dltlab.catalog.names import Namespace, TableName
from dltlab.catalog.tables import Kind
from dltlab.events.results import UpdateResult
from dltlab.report.layout import draw
from dltlab.report.pages import environment

_FIGURES = environment().get_template("shared/figures.html").module
# Given a dataset's number, the earlier ones that it reads.
SHAPES = {
    "chain": lambda random, n: [n - 1],
    "long skips": lambda random, n: [n - 1, random.randrange(n)],
    "sparse": lambda random, n: random.choices(range(n), k=random.randint(0, 3)),
    "nearby": lambda random, n: random.choices(range(n)[-12:], k=random.randint(1, 3)),
    "dense": lambda random, n: random.sample(range(n), min(n, 12)),
    "tree": lambda random, n: [(n - 1) // 3],
    "fans": lambda random, n: range(1, n) if n in (7, 101) else [0],
    "disconnected": lambda random, n: [n - 1] * random.randint(0, 1),
    "no arrows": lambda random, n: [],
}
_WORDS = [
    "t",
    "orders",
    "orders",
    "顧客の注文",
    "заказы",
    "طلبات",
    "ஆர்டர்கள்",
    "🙂🙂",
    "<b>&",
    "w" * 150,
]
_OUTSIDE = [
    "/Volumes/a/b/c/in/",
    "s3://b/" + "deep/" * 30,
    "prod.gold.fx",
    "rate",
    "/データ/注文.csv",
]


def update_with(inputs, quality=None):
    """An input that begins with a slash is a file. `quality` has some datasets' property."""

    def named(text):
        return Namespace().qualify(text.split("."))

    infos = [
        events.DatasetInfo(
            named(name),
            Kind.MATERIALIZED_VIEW,
            inputs=tuple(named(each) for each in reads if each[0] != "/"),
            outside_inputs=tuple(each for each in reads if each[0] == "/"),
            quality=(quality or {}).get(name),
        )
        for name, reads in inputs.items()
    ]
    return UpdateResult.of([events.GraphResolved(tuple(infos))])


def generated(shape, count, seed):
    """A dataset's name begins with its layer, or with `plain`."""
    random = Random(f"{shape} {count} {seed}")
    medals = ["bronze", "silver", "gold"]
    layer = random.choice(
        [
            lambda n: "plain",
            lambda n: medals[3 * n // count],
            lambda n: random.choice([medals[3 * n // count], "plain"]),
            lambda n: random.choice([*medals, "plain"]),
        ]
    )
    words, outside_share = _WORDS[: random.choice([3, len(_WORDS)])], random.choice([0, 0.1, 0.6])
    names = [TableName("c", "s", f"{layer(n)}_{random.choice(words)}_{n}") for n in range(count)]
    infos, progress = [], []
    for number, name in enumerate(names):
        reads = SHAPES[shape](random, number) if number else []
        outside = [random.choice(_OUTSIDE) + random.choice(["", "1", "2"]) for _ in range(2)]
        has_changes = random.random() < 0.2
        infos.append(
            events.DatasetInfo(
                name,
                random.choice(list(Kind)[1:]),
                private=random.random() < 0.2,
                inputs=tuple(names[n] for n in reads),
                outside_inputs=tuple(outside) if random.random() < outside_share else (),
                flows=(events.FlowInfo("a", captures_changes=has_changes), events.FlowInfo("b")),
            )
        )
        counted = ["dropped", "warned", *(["upserted", "deleted"] if has_changes else ["written"])]
        counts = {key: random.randrange(10 ** random.randrange(13)) for key in counted}
        status = random.choice([*events.Status, *[events.Status.COMPLETED] * 6])
        progress.append(events.Counted(name, "a", **counts))
        progress.append(events.StatusChanged(name, status, reused=random.random() < 0.2))
    return UpdateResult.of([events.GraphResolved(tuple(infos)), *progress])


def svg_of(update, aspect=None):
    return str(_FIGURES.graph(draw(update, aspect=aspect)))
