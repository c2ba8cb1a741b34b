import csv
import io
import os
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
import yaml
from msgspec.structs import replace

from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog, Kind
from dltlab.course.course import Course
from dltlab.project.discovery import Choices
from dltlab.ui.state import downloads
from dltlab.ui.state.context import PageContext
from support.page import Tab, grid_in, update_of
from support.past_updates import PastUpdate, named

SECRET = "hunter2-and-more"


def download(tab, order, **fields):
    begun, parts = tab.ask(order, **fields), []
    while True:
        response = tab.post("download_part", ticket=begun["ticket"])
        assert response.headers["content-type"] == "application/octet-stream", response.text
        if not response.content:
            return begun["name"], b"".join(parts), begun["notes"]
        parts.append(response.content)


def members(contents):
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def result_of(tab, project, shop, rows):
    with update_of(project.lab, shop) as update:
        update.dataset("cases", rows)
    return grid_in(tab.ask("dataset", name="cases", view="rows")["html"])["result"]


def test_a_file_comes_byte_for_byte_in_parts(workbench, shop, monkeypatch):
    monkeypatch.setattr(downloads, "PART_BYTES", 1000)
    name, data = 'a "b", é名.html', bytes(range(256)) * 10
    (shop / name).write_bytes(data)
    (shop / "empty.txt").touch()
    assert download(workbench, "download_file", key=f"source/{name}") == (name, data, [])
    assert download(workbench, "download_file", key="source/empty.txt")[1] == b""

    ticket = workbench.ask("download_file", key=f"source/{name}")["ticket"]
    sizes = [len(workbench.post("download_part", ticket=ticket).content) for _ in range(4)]
    assert sizes == [1000, 1000, 560, 0]
    assert workbench.refusal("download_part", ticket=ticket) == "DOWNLOAD_ENDED"


def test_nothing_outside_comes_by_a_key_or_a_link(workbench, project, shop):
    outside = project.write("elsewhere/private.txt", "private")
    (shop / "link.txt").symlink_to(outside)
    (shop / "linked").symlink_to(outside.parent)
    (shop / ".env").write_text("private")
    (shop / "empty").mkdir()
    os.mkfifo(shop / "pipe")
    os.utime(shop / "orders.py", (0, 0))
    for key in ("link.txt", "linked/private.txt", "../elsewhere/private.txt", ".env", "pipe"):
        assert workbench.refusal("download_file", key=f"source/{key}") == "FILE_NOT_FOUND"
    assert workbench.refusal("download_file", key="lab/.dltlab") == "FILE_NOT_FOUND"

    name, contents, notes = download(workbench, "download_file", key="source")
    assert name == "shop.zip"
    assert list(members(contents)) == ["shop/", "shop/empty/", "shop/orders.py"]
    assert notes[0] == "shop/link.txt is left out: it is a link."


def test_a_secret_is_hidden_in_text_and_keeps_a_binary_file_in_the_lab(workbench, project, shop):
    Secrets(project.lab).put("shop", "key", SECRET)
    filler = b"\xe9" * (2**20 - 5)  # the secret lies across the end of one read
    (shop / "long.csv").write_bytes(filler + SECRET.encode() + b"\r\n")
    (shop / "wide.txt").write_text(SECRET, encoding="utf-16")
    rows = pyarrow.table({"keys": [[SECRET * 50]]})
    pyarrow.parquet.write_table(rows, shop / "a.parquet", compression="gzip", store_schema=False)
    rows = pyarrow.table({"keys": pyarrow.array([SECRET * 50]).dictionary_encode()})
    pyarrow.parquet.write_table(
        rows, shop / "b.parquet", compression="gzip", write_statistics=False
    )
    stored = (shop / "b.parquet").read_bytes()
    (shop / "damaged.parquet").write_bytes(stored[:4] + bytes(60) + stored[64:])
    Secrets(project.lab).put("shop", "quoted", 'pass"word')
    (shop / "quoted.csv").write_text('"pass""word"')

    _, contents, notes = download(workbench, "download_file", key="source/long.csv")
    assert contents == filler + b"[REDACTED]\r\n"
    assert notes == ["In long.csv, [REDACTED] stands for a secret of the lab."]
    for name in ("wide.txt", "a.parquet", "b.parquet"):
        assert workbench.refusal("download_file", key=f"source/{name}") == "NOT_DOWNLOADABLE"
    held = members(download(workbench, "download_file", key="source")[1])
    assert held.pop("shop/quoted.csv") == b'"[REDACTED]"'
    assert list(held) == ["shop/", "shop/damaged.parquet", "shop/long.csv", "shop/orders.py"]


def test_a_csv_file_has_exact_values_and_no_formula(workbench, project, shop):
    Secrets(project.lab).put("shop", "key", SECRET)
    texts = ["=1+1", " @SUM(A1)", "+49 30", "-2+3", "\tx", "-5", "", None, 'é "a",\nb', SECRET]
    rows = pyarrow.table(
        {
            "=text": texts,
            "big": [-(2**63) + 1] * 10,
            "exact": [Decimal("-12345678901234567890.123456780")] * 10,
            "day": [date(2024, 2, 29)] * 10,
        }
    )
    result = result_of(workbench, project, shop, rows)
    name, contents, _ = download(workbench, "download_rows", result=result, name="cases")
    fields = ['"\'=1+1"', '"\' @SUM(A1)"', '"\'+49 30"', '"\'-2+3"', '"\'\tx"', '"-5"']
    fields += ['""', "", '"é ""a"",\nb"', '"[REDACTED]"']
    rest = ',-9223372036854775807,-12345678901234567890.123456780,"2024-02-29"\r\n'
    header = '\ufeff"\'=text","big","exact","day"\r\n'
    assert (name, contents.decode()) == ("cases.csv", header + "".join(f + rest for f in fields))


def test_a_csv_file_has_every_row_as_the_grid_sorts_and_filters(workbench, project, shop):
    result = result_of(workbench, project, shop, pyarrow.table({"n": range(3000)}))
    view = {
        "sort": [{"column": 0, "is_descending": True}],
        "filters": [{"column": 0, "conditions": [{"operator": ">=", "value": "10"}]}],
    }
    contents = download(workbench, "download_rows", result=result, view=view)[1]
    _, *rows = csv.reader(io.StringIO(contents.decode()))
    assert rows == [[str(n)] for n in range(2999, 9, -1)]


def test_the_report_is_that_of_the_page_s_own_pipeline(workbench, project, shop):
    unused = Lab(project.folder / "unused").create()
    assert Tab(PageContext(unused, None, [shop])).enter().refusal("download_report") == "NO_UPDATE"
    with PastUpdate(project.lab) as update:
        update.dataset("rival", [{"id": 1}])
    name, contents, _ = download(workbench, "download_report")
    assert name == "shop-report.html"
    assert b"paid" in contents
    assert b"rival" not in contents


def test_an_export_is_written_in_the_lab_too(workbench, project):
    name, contents, notes = download(workbench, "download_export", catalog="prod", schema="sales")
    folder = project.lab.root / "export"
    files = (file for file in folder.rglob("*") if file.is_file())
    assert members(contents) == {str(f.relative_to(folder)): f.read_bytes() for f in files}
    bundle = yaml.safe_load(members(contents)["shop/databricks.yml"])
    assert "sales" in str(bundle)
    assert (name, notes[0]) == ("shop.zip", "The bundle is also in the lab, in export/shop.")
    assert workbench.refusal("download_export", target="prod") == "INVALID_FLAGS"


def test_a_hand_in_remembers_its_name(course):
    assert course.ask("hand_in_name") == ""
    assert course.refusal("download_hand_in", name=" ") == "INVALID_FLAGS"
    name, contents, _ = download(course, "download_hand_in", name="Sam")
    assert name.startswith("sam-")
    assert b'"Sam"' in members(contents)["hand-in.json"]
    assert course.ask("hand_in_name") == "Sam"


def unpacked_work(tab, folder):
    contents = download(tab, "download_work")[1]
    zipfile.ZipFile(io.BytesIO(contents)).extractall(folder)
    return folder / "dltlab-work", members(contents)


def test_the_course_goes_on_from_all_of_one_s_work(course, lab, tmp_path_factory):
    Secrets(lab).put("hub", "key", SECRET)
    (lab.root / "notes.md").write_text(f"mine {SECRET}")
    (lab.store / "class").mkdir(exist_ok=True)
    (lab.store / "class" / "key").write_text("the class key")
    Catalog(lab).create_volume(named("empty"))
    Catalog(lab).create_catalog("unused")

    home, held = unpacked_work(course, tmp_path_factory.mktemp("home"))
    assert not any(SECRET.encode() in data or b"the class key" in data for data in held.values())
    read_me = (home / "README.txt").read_text()
    assert "dltlab ui --lab lab\n" in read_me
    assert "dltlab secrets put hub key\n" in read_me
    moved = Lab.locate(home / "lab")
    assert (moved.root / "notes.md").read_text() == "mine [REDACTED]"
    assert Catalog(moved).volumes() == Catalog(lab).volumes()
    assert Catalog(moved).catalogs() == Catalog(lab).catalogs()
    here, there = (PageContext(each, Course.built_in()).tutor() for each in (lab, moved))
    assert there.progress.read() == here.progress.read()


@pytest.mark.parametrize(("opened", "again"), [("", "source"), ("orders.py", "source/orders.py")])
def test_all_work_has_the_source_and_tables_made_by_hand(
    project, shop, tmp_path_factory, opened, again
):
    Secrets(project.lab).put("shop", "key", SECRET)
    with update_of(project.lab, shop) as update:
        update.dataset("by_hand", [{"id": 1}])
        update.dataset("leaky", [{"key": SECRET}])
    catalog = Catalog(project.lab)
    for name in ("by_hand", "leaky"):
        catalog.put(replace(catalog.get(named(name)), owner=None, kind=Kind.TABLE))

    tab = Tab(PageContext(project.lab, None, [shop / opened], Choices(schema="mine"))).enter()
    home, _ = unpacked_work(tab, tmp_path_factory.mktemp("home"))
    assert (home / "source/orders.py").read_text() == (shop / "orders.py").read_text()
    assert [table.name.name for table in Catalog(Lab(home / "lab")).tables()] == ["by_hand"]
    read_me = (home / "README.txt").read_text()
    assert f"dltlab ui {again} --schema=mine --lab lab\n" in read_me
    assert "The table main.default.leaky is left out" in read_me
