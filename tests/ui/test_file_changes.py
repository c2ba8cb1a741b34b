"""Upload, new folder, rename and delete in the page, and undoing each."""

import asyncio
import errno
import json
import os
import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from dltlab.lab import places, trash
from dltlab.lab.removals import Cause, Removal
from dltlab.operations.files import changes
from dltlab.ui.server.app import build_app
from dltlab.ui.state.context import PageContext
from support.page import Tab, text_of
from support.past_updates import PastUpdate

KEY, VOLUME = "source/orders.py", "lab/Volumes/main/default/files"
BYTES = bytes(range(256)) * 3 + b"\r\n"


def upload(tab, key, content=BYTES, headers=(), **query):
    query = {"key": key, "change": secrets.token_hex(8)} | query
    headers = {"Origin": tab.origin, **dict(headers)}
    return tab.client.post("/upload", params=query, content=content, headers=headers).json()


def rows_of(tab):
    def walk(rows):
        return [each for row in rows for each in (row, *walk(row.get("children", [])))]

    roots = msgspec.to_builtins(tab.topics()["tree"])["roots"] + tab.ask("volume_tree")
    return {row["key"]: row for row in walk(roots)}


def seen(tab, key):
    return {"key": key, "version": rows_of(tab)[key]["version"]}


def state_of(folder):
    """All but dltlab's own store."""
    found = (path for path in folder.rglob("*") if not {".dltlab", ".home"} & {*path.parts})
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in found
    }


def kept_in(lab):
    return {file.name for file in lab.store.glob("trash/*/*/**/*") if file.is_file()}


@pytest.fixture
def volume(project, shop):
    return project.land("own.csv", "a\n1\n").parent


@pytest.fixture(params=["one disk", "two disks"])
def disks(request, monkeypatch):
    """A source folder is often on another disk than the lab."""
    replace = Path.replace

    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    def replace_in_folder(path, target):
        return replace(path, target) if path.parent == target.parent else refuse()

    if request.param == "two disks":
        monkeypatch.setattr(Path, "replace", replace_in_folder)
        monkeypatch.setattr(Path, "hardlink_to", refuse)


def test_each_change_is_undone_exactly_by_a_later_server(project, workbench, shop, volume, disks):
    private = project.write("private/notes.py", "not yours")
    project.write("shop/old/.env", "hidden")
    (shop / "old" / "link").symlink_to(private.parent)
    tab, odd = workbench, "source/données (1) #%&+ 名.csv"
    states, ids = [state_of(project.folder)], []
    for change in (
        lambda: upload(tab, odd),
        lambda: upload(tab, f"{VOLUME}/2024/01/a.parquet"),
        lambda: upload(tab, odd, b"", replaces=seen(tab, odd)["version"]),
        lambda: tab.ask("make_folder", key="source/a/empty"),
        lambda: tab.ask("rename_file", **seen(tab, KEY), new_key="source/Orders.py"),
        lambda: tab.ask("rename_file", **seen(tab, odd), new_key=f"{VOLUME}/new/x.csv"),
        lambda: tab.ask("rename_file", **seen(tab, "source/old"), new_key="source/a/old"),
        lambda: tab.ask("delete_file", **seen(tab, "source/a")),
        lambda: tab.ask("delete_file", **seen(tab, f"{VOLUME}/own.csv")),
    ):
        ids.append(change()["id"])
        states.append(state_of(project.folder))
        assert states[-1] != states[-2] and private.read_text() == "not yours"
    assert (volume / "2024/01/a.parquet").read_bytes() == BYTES
    stored = [file for file in project.lab.store.glob("trash/**/*") if file.is_file()]
    assert {places.place_of(f.relative_to(project.lab.root)).name for f in stored} == {"the trash"}

    later = Tab(PageContext(project.lab, None, [shop])).enter()
    assert "Renamed orders.py to Orders.py" in text_of(later.ask("file_changes"))
    for change_id, state in zip(reversed(ids), reversed(states[:-1]), strict=True):
        later.ask("undo_file_change", id=change_id)
        assert state_of(project.folder) == state
    assert later.refusal("undo_file_change", id=ids[0]) == "NOTHING_TO_UNDO"


def test_the_tree_has_every_kind_of_file_and_empty_folders(project, workbench, shop):
    upload(workbench, "source/lib.whl")
    workbench.ask("make_folder", key="lab/empty")
    project.write("lab/export/shop/databricks.yml", "bundle:")
    (shop / os.fsdecode(b"latin-\xe9.py")).touch()
    assert {"source/lib.whl", "lab/empty", "lab/export/shop/databricks.yml"} < {*rows_of(workbench)}
    assert list(workbench.topics()["files"]) == [KEY]
    assert "cannot be shown as text" in workbench.ask("volumes", key="source/lib.whl")


def test_no_change_reaches_beyond_the_users_own_files(project, shop, volume):
    private = project.write("private/notes.py", "not yours")
    for name in ("repo/.git/HEAD", "mounted/a.csv", "other/lab/dltlab.toml", ".git/HEAD"):
        project.write(f"shop/{name}", "")
    for folder in (shop, volume):
        (folder / "link.py").symlink_to(private)
        (folder / "linked").symlink_to(private.parent)
    (shop / "dangling.py").symlink_to(private.parent / "new.py")
    (shop / "loop").symlink_to(shop / "loop")
    mounts = {"/mnt/x": shop / "mounted", "/Volumes/main/default/files/m": private.parent}
    tab = Tab(PageContext(project.lab, None, [shop], mounts=mounts)).enter()
    before, orders = state_of(project.folder), seen(tab, KEY)
    names = ["link.py", "linked", "linked/notes.py", "linked/new.py", "../x", "./x", "a//b", "a/"]
    names += ["a\\b", "a\0", "a\n", ".env", ".git/HEAD", "dltlab.toml", "é" * 128, "a/" * 900 + "b"]
    keys = [f"{top}/{name}" for top in ("source", VOLUME) for name in names]
    keys += ["", "lab", "source", "other/x", str(private), f"source/{private}", "source/loop/x"]
    keys += ["source/dangling.py", "source/mounted", "source/mounted/a.csv", "source/other/lab/x"]
    keys += ["source/__pycache__/x", "lab/.dltlab/x", "lab/DLTLAB.toml", "lab/export/x", "lab/dbfs"]
    keys += ["lab/Volumes", "lab/volumes/x", "lab/Volumes/main", VOLUME, f"{VOLUME}2/x.csv"]
    keys += [f"{VOLUME}/m/x.csv", f"{VOLUME}/12:00.csv"]
    # Each would hide a folder from the page, and so from Undo.
    keys += ["source/node_modules", "source/site-packages/x.py", "source/repo/pyvenv.cfg"]
    assert all(plan["refusal"] for plan in tab.ask("plan_upload", keys=keys))
    for key in keys:
        assert {
            upload(tab, key)["code"],
            tab.refusal("make_folder", key=key),
            tab.refusal("rename_file", **orders, new_key=key),
            tab.refusal("rename_file", key=key, version="", new_key="source/x"),
            tab.refusal("delete_file", key=key, version=""),
        } == {"INVALID_FILE_NAME"}, key
    assert upload(tab, f"{KEY}/x")["code"] == "INVALID_FILE_NAME"
    assert upload(tab, "source/x", change="../x")["code"] == "INVALID_REQUEST"
    repo, other = seen(tab, "source/repo"), seen(tab, "source/other")
    assert tab.refusal("rename_file", **repo, new_key="source/repo/in") == "INVALID_FILE_NAME"
    assert tab.refusal("delete_file", **repo) == "FOLDER_PROTECTED"
    assert tab.refusal("rename_file", **other, new_key="source/x") == "FOLDER_PROTECTED"
    assert state_of(project.folder) == before


def test_what_has_changed_since_it_was_seen_is_left_alone(project, workbench, shop):
    tab = workbench
    project.write("shop/sub/a.py", "a")
    project.write("shop/gone/b.py", "b")
    project.write("shop/c.py", "c")
    ids = [
        upload(tab, "source/up.csv")["id"],
        tab.ask("make_folder", key="source/made")["id"],
        tab.ask("delete_file", **seen(tab, "source/c.py"))["id"],
        tab.ask("delete_file", **seen(tab, "source/gone/b.py"))["id"],
        tab.ask("rename_file", **seen(tab, "source/sub/a.py"), new_key="source/a.py")["id"],
    ]
    file, folder = seen(tab, KEY), seen(tab, "source/sub")
    for name in ("orders.py", "up.csv", "made/x", "c.py", "sub/a.py"):
        project.write(f"shop/{name}", "newer work")
    (shop / "gone").rmdir()
    before = state_of(project.folder)

    assert {tab.refusal("undo_file_change", id=each) for each in ids} == {"FILE_CHANGED"}
    for old in (file, folder):
        assert tab.refusal("delete_file", **old) == "FILE_CHANGED"
        assert tab.refusal("rename_file", **old, new_key="source/x") == "FILE_CHANGED"
    assert upload(tab, KEY, replaces=file["version"])["code"] == "FILE_CHANGED"
    assert upload(tab, KEY)["code"] == upload(tab, "source/sub")["code"] == "FILE_EXISTS"
    assert tab.refusal("rename_file", **seen(tab, KEY), new_key="source/c.py") == "FILE_EXISTS"
    elsewhere = Tab(PageContext(project.lab, None, [shop / "sub"])).enter()
    assert elsewhere.refusal("undo_file_change", id=ids[2]) == "NOTHING_TO_UNDO"
    assert state_of(project.folder) == before

    (shop / "c.py").unlink()
    tab.ask("undo_file_change", id=ids[2])
    assert (shop / "c.py").read_text() == "c"


def test_an_upload_that_does_not_finish_leaves_nothing(project, workbench, shop, monkeypatch):
    monkeypatch.setattr(changes, "LARGEST_UPLOAD_BYTES", 10)
    before, app = state_of(project.folder), build_app(workbench.state)

    def answer_to(headers, *messages):
        """Straight to the application, which fails if it asks for more than these messages."""
        waiting, sent = list(messages), []

        async def receive():
            assert state_of(project.folder) == before
            return waiting.pop(0)

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": "POST", "path": "/upload", "headers": headers}
        asyncio.run(
            app(scope | {"query_string": b"key=source/a/b&change=" + b"a" * 16}, receive, send)
        )
        return sent[-1]["body"] and json.loads(sent[-1]["body"])["code"]

    six = {"type": "http.request", "body": b"123456", "more_body": True}
    assert answer_to([(b"content-length", b"11")]) == "FILE_TOO_LARGE"
    assert answer_to([], six, six) == "FILE_TOO_LARGE"
    assert not answer_to([], six, {"type": "http.disconnect"})

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    orders = seen(workbench, KEY)
    for owner, name in ((shutil, "copyfileobj"), (trash.Trash, "save")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fill_the_disk)
            assert upload(workbench, "source/a/b", b"1")["code"] == "DISK_FULL"
            assert upload(workbench, KEY, b"1", replaces=orders["version"])["code"] == "DISK_FULL"
    monkeypatch.setattr(trash.Trash, "save", fill_the_disk)
    assert workbench.refusal("delete_file", **orders) == "DISK_FULL"
    assert state_of(project.folder) == before and not [*project.lab.store.glob("trash/*")]
    workbench.ask("delete_file", **orders, for_good=True)
    assert not (shop / "orders.py").exists()


def test_a_save_follows_the_renames_that_its_tab_has_not_heard_of(project, workbench, shop):
    opened = workbench.ask("read", key=KEY)
    workbench.ask("rename_file", **seen(workbench, KEY), new_key="source/a/b.py")
    workbench.ask("rename_file", **seen(workbench, "source/a"), new_key="source/c")
    project.write("shop/orders.py", "another file")
    typing = {"key": KEY, "text": "typed", "base": opened["version"], "since": opened["since"]}
    workbench.ask("save", **typing)
    assert [(shop / name).read_text() for name in ("c/b.py", "orders.py")] == [
        "typed",
        "another file",
    ]
    assert workbench.ask("read_again", key=KEY, since=opened["since"])["key"] == "source/c/b.py"
    assert workbench.ask("read", key=KEY)["text"] == "another file"

    workbench.ask("delete_file", **seen(workbench, "source/c"))
    assert workbench.ask("save", **typing, may_create=False) is None and not (shop / "c").exists()


def test_taking_a_file_from_a_pipeline_says_what_follows(project):
    project.source("import shared\n", "p/main.py")
    for name in ("shared.py", "notes.md", "more/extra.sql", "more/last.sql"):
        project.write(f"p/{name}", "\n")
    libraries = [{"glob": {"include": path}} for path in ("main.py", "more/**")]
    project.write("p/pipeline.json", json.dumps({"name": "p", "libraries": libraries}))
    tab = Tab(PageContext(project.lab.create(), None, [project.folder / "p"])).enter()
    for name, words in {
        "main.py": "pipeline.json still lists main.py",
        "more": "pipeline.json still lists",
        "more/extra.sql": "no longer includes extra.sql",
        "shared.py": "still looks for shared.py",
        "pipeline.json": "The pipeline",
    }.items():
        done = tab.ask("rename_file", **seen(tab, f"source/{name}"), new_key="source/x.txt")
        assert words in text_of(done["html"].partition("consequence")[2]), name
        tab.ask("undo_file_change", id=done["id"])
    assert "consequence" not in tab.ask("delete_file", **seen(tab, "source/notes.md"))["html"]


def test_the_trash_is_bounded_and_gives_up_data_at_an_erasure(
    project, workbench, shop, volume, monkeypatch
):
    for name, text in {"a.py": "a", "rows.json": "{}", "pipeline.json": '{"libraries":[]}'}.items():
        project.write(f"shop/sub/{name}", text)
    mixed = workbench.ask("delete_file", **seen(workbench, "source/sub"))["id"]
    data = workbench.ask("delete_file", **seen(workbench, f"{VOLUME}/own.csv"))["id"]
    for cause, left in (
        (Cause.ROUTINE_VACUUM, {"a.py", "pipeline.json", "rows.json", "own.csv"}),
        (Cause.VACUUM, {"a.py", "pipeline.json"}),
    ):
        removal = Removal(source="main.default.paid", cause=cause, time=datetime.now(UTC))
        places.erase(project.lab, [removal])
        assert kept_in(project.lab) == left
    assert workbench.refusal("undo_file_change", id=data) == "NOTHING_TO_UNDO"
    assert "did not come back" in workbench.ask("undo_file_change", id=mixed)["html"]

    monkeypatch.setattr(trash, "MOST_BYTES", 0)
    monkeypatch.setattr(trash, "MOST_CHANGES", 3)
    for key in ("source/sub/a.py", KEY):
        workbench.ask("delete_file", **seen(workbench, key))
    for name, left in (("a", {"orders.py"}), ("b", {"orders.py"}), ("c", set())):
        workbench.ask("make_folder", key=f"source/{name}")
        assert kept_in(project.lab) == left


def test_a_large_file_in_the_trash_pushes_no_small_one_out(project, workbench, shop, monkeypatch):
    monkeypatch.setattr(trash, "MOST_BYTES", 1000)
    project.write("shop/large.csv", "x" * 1001)
    small = workbench.ask("delete_file", **seen(workbench, KEY))["id"]
    large = workbench.ask("delete_file", **seen(workbench, "source/large.csv"))["id"]
    for change_id in (small, large):
        workbench.ask("undo_file_change", id=change_id)
    assert sorted(file.name for file in shop.iterdir()) == ["large.csv", "orders.py"]


@pytest.mark.parametrize(
    ("cause", "table", "gone"),
    [
        (Cause.EDIT, "clean", set()),
        (Cause.REBUILD, "clean", set()),
        (Cause.DROP, "by_hand", set()),
        (Cause.DROP, "clean", {"people.csv"}),
        (Cause.VACUUM, "clean", {"people.csv", "loose.csv"}),
        (Cause.VACUUM, "joined", {"people.csv", "loose.csv", "own.csv"}),
        (Cause.VACUUM, "by_hand", {"people.csv", "loose.csv", "own.csv"}),
    ],
)
def test_a_deleted_data_file_goes_with_a_table_that_it_may_have_fed(
    project, workbench, volume, cause, table, gone
):
    with PastUpdate(project.lab) as update:
        update.dataset("raw", outside_inputs=["dbfs:/Volumes/Main/default/people/in/*.csv"])
        update.dataset("clean", inputs=["raw"])
        update.dataset("joined", inputs=["clean"], outside_inputs=["main.default.by_hand"])
    project.write("lab/Volumes/main/default/people/archive/people.csv", "Ada")
    project.write("shop/loose.csv", "Ada")
    keys = [f"{VOLUME}/own.csv", "source/loose.csv", KEY]
    for key in (*keys, "lab/Volumes/main/default/people/archive"):
        workbench.ask("delete_file", **seen(workbench, key))
    before = kept_in(project.lab)
    places.erase(project.lab, [Removal(f"main.default.{table}", cause, datetime.now(UTC))])
    assert before - kept_in(project.lab) == gone
