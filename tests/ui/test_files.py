"""Which files the page reaches, and that editing them loses nothing."""

import html
import json
import os

import pytest

from dltlab.catalog.secrets import Secrets
from dltlab.ui.state.context import PageContext
from support.page import Tab, grid_in, text_of

KEY = "source/orders.py"


@pytest.fixture
def outside(project, shop):
    """A file that is neither the lab's nor the source's, and links to it from both."""
    file = project.write("private/notes.py", "not yours")
    volume = project.land("own.csv", "a\n1\n").parent
    for folder in (shop, project.lab.root, volume):
        (folder / "link.py").symlink_to(file)
        (folder / "linked").symlink_to(file.parent)
    (volume.parent / "linked").symlink_to(file.parent)
    project.write("shop/.env.txt", "not yours")
    return file


def test_no_file_outside_is_listed_read_or_written(project, workbench, outside):
    assert list(workbench.topics()["files"]) == [KEY]
    keys = [
        *(f"{top}/{name}" for top in ("lab", "source") for name in ("link.py", "linked/notes.py")),
        *("lab/../private/notes.py", "source/../private/notes.py", "source/.env.txt"),
        *(str(outside), f"lab/{outside}", f"source/{outside}", "lab/.dltlab/secrets/secrets.json"),
        *("lab/linked/new.py", "lab/dltlab.toml", "lab/a.sh", "lab/a\0.py", "other/new.py", ""),
    ]
    for key in keys:
        assert workbench.refusal("read", key=key) == "FILE_NOT_FOUND", key
        assert (
            workbench.refusal("save", key=key, text="x", base=None, insists=True)
            == "INVALID_FILE_NAME"
        ), key
    assert [(f.name, f.read_text()) for f in outside.parent.iterdir()] == [
        ("notes.py", "not yours")
    ]


def test_volumes_and_scripts_lead_nowhere_else_either(workbench, outside):
    listing = workbench.ask("volumes")
    assert "own.csv" in text_of(listing) and "link" not in str(workbench.ask("volume_tree"))
    assert grid_in(listing)["rows"] == [["1"]]
    for name in (
        "files/link.py",
        "files/linked/notes.py",
        "linked/notes.py",
        "../../../dltlab.toml",
    ):
        key = f"lab/Volumes/main/default/{name}"
        assert workbench.refusal("volumes", key=key) == "FILE_NOT_FOUND"
    for path in ("/static/%2e%2e/guard.py", "/lib/aggrid/..%2faggrid.py", f"/static/{outside}"):
        assert workbench.client.get(path).status_code == 404


def test_a_named_file_brings_what_it_lists_and_imports_and_not_its_neighbours(project):
    project.source("import helpers\n", "p/main.py")
    for name in ("helpers.py", "neighbour.py"):
        project.write(f"p/{name}", "")
    settings = project.write(
        "p/pipeline.json", json.dumps({"libraries": [{"file": {"path": "main.py"}}]})
    )
    tab = Tab(PageContext(project.lab.create(), None, [settings])).enter()
    assert set(tab.topics()["files"]) == {
        f"source/{n}" for n in ("pipeline.json", "main.py", "helpers.py")
    }
    assert (
        tab.refusal("save", key="source/neighbour.py", text="x", base=None) == "INVALID_FILE_NAME"
    )

    settings.write_text("{")
    topics = tab.topics()
    assert "source/main.py" in topics["files"] and "INVALID_SETTINGS" in topics["problems"]


def test_a_save_keeps_line_ends_and_permissions(workbench, shop):
    file = shop / "orders.py"
    file.write_bytes(b"a\r\nb\r\n")
    file.chmod(0o750)
    opened = workbench.ask("read", key=KEY)
    saved = workbench.ask("save", key=KEY, text=opened["text"] + "é\n", base=opened["version"])
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == ("a\r\nb\r\né\r\n".encode(), 0o750)
    assert workbench.topics()["files"][KEY] == saved["version"]


def test_of_two_tabs_the_second_to_save_is_stopped_and_neither_version_is_lost(workbench, shop):
    base = workbench.ask("read", key=KEY)["version"]
    workbench.ask("save", key=KEY, text="first", base=base)
    assert workbench.refusal("save", key=KEY, text="second", base=base) == "FILE_CHANGED"
    assert workbench.refusal("save", key=KEY, text="", base=None) == "FILE_CHANGED"
    assert (shop / "orders.py").read_text() == "first"

    aside = workbench.ask("save", key=KEY, text="second", base=base, insists=True)["aside"]
    mine = workbench.ask("set_aside", key=KEY, text="third")
    assert [workbench.ask("read", key=key)["text"] for key in (aside, KEY, mine)] == [
        "first",
        "second",
        "third",
    ]


def test_an_edit_of_the_same_size_in_the_same_instant_is_noticed(workbench, shop):
    file, before = shop / "orders.py", workbench.topics()["files"][KEY]
    status = file.stat()
    file.write_text(file.read_text().replace("3", "4"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert workbench.topics()["files"][KEY] != before


def test_drafts_outlive_the_server_and_belong_to_their_workbench(project, workbench, shop):
    draft = {"id": "a" * 16, "key": KEY, "text": "half a thought", "base": "b", "time": 1}
    draft["since"] = 0
    workbench.ask("keep_draft", draft=draft)
    assert workbench.refusal("keep_draft", draft=draft | {"id": "../../x"}) == "INVALID_REQUEST"
    assert Tab(PageContext(project.lab, None, [shop])).enter().ask("drafts") == [draft]
    assert Tab(PageContext(project.lab, None, [shop / "orders.py"])).enter().ask("drafts") == []
    # Another tab took an earlier text over, and says so late.
    workbench.ask("keep_draft", draft=draft | {"text": None, "time": 0})
    assert workbench.ask("drafts") == [draft]
    workbench.ask("keep_draft", draft=draft | {"text": None})
    assert workbench.ask("drafts") == []


def test_a_secret_in_a_file_is_hidden_and_survives_an_edit_around_it(project, workbench, shop):
    Secrets(project.lab).put("s", "one", "hunter-2-first")
    Secrets(project.lab).put("s", "two", "hunter-2-second")
    file = project.write("shop/orders.py", 'use("hunter-2-first")\nuse("hunter-2-second")\n')
    opened = workbench.ask("read", key=KEY)
    assert (opened["text"], opened["hides_secret"]) == ('use("[REDACTED]")\n' * 2, True)

    for unclear in ('use("[REDACTED]")\n', 'x = "[REDACTED]"\n'):
        assert (
            workbench.refusal("save", key=KEY, text=unclear, base=opened["version"])
            == "SECRET_IN_FILE"
        )
    saved = workbench.ask("save", key=KEY, text="# new\n" + opened["text"], base=opened["version"])
    assert file.read_text() == '# new\nuse("hunter-2-first")\nuse("hunter-2-second")\n'
    workbench.ask("save", key=KEY, text="use(key)\n", base=saved["version"])
    assert file.read_text() == "use(key)\n"


def test_a_files_preview_and_its_query_are_of_that_file(project, workbench):
    project.land("d[1].csv", "").write_bytes("name,n\r\nZoë,1\r\n\r\n".encode("utf-16"))
    preview = workbench.ask("volumes")
    assert grid_in(preview)["rows"] == [["Zoë", "1"]]
    # As a pattern, the name would match d1.csv.
    query = r"SELECT * FROM read_files('/Volumes/main/default/files/d\\[1\\].csv')"
    assert json.dumps(query) in html.unescape(preview)
    project.land("_skipped.csv", "a\n1\n")
    skipped = workbench.ask("volumes", key="lab/Volumes/main/default/files/_skipped.csv")
    assert "read_files" not in skipped
