"""Getting files in, and changing them, with nothing but Chromium."""

import pytest

from support.page import serving

pytestmark = pytest.mark.slow

DROP = """([selector, name, size]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([size ? new Uint8Array(size) : "a,b\\n1,2\\n"], name));
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(selector).dispatchEvent(event);
}"""


def choose(screen, name, action, tree="#file-tree"):
    screen.button(f"Actions for {name}", tree).click()
    screen.button(action, "#file-menu").click()


def upload(screen, button, paths):
    screen.button("Upload", "#panel-files").click()
    screen["#upload-folder"].select_option("source")
    with screen.page.expect_file_chooser() as chooser:
        screen.button(button, "dialog").click()
    chooser.value.set_files(paths)


def test_files_come_in_and_typing_follows_them(project, shop, visit):
    volume = project.land("own.csv", "a\n1\n").parent
    for name in ("etl/src/a.py", "etl/rows.csv", "etl/.git/HEAD", "orders.py"):
        project.write(f"laptop/{name}", "# from the laptop\n")
    laptop, original = project.folder / "laptop", (shop / "orders.py").read_text()
    with serving(project, str(shop), "--no-browser") as server:
        screen = visit(server.address)
        upload(screen, "Choose a folder", laptop / "etl")
        screen.sees(".toast", "Uploaded 2 files. Hidden files and caches were left out.")
        assert (shop / "etl/src/a.py").exists() and not (shop / "etl/.git").exists()
        upload(screen, "Choose files", [laptop / "orders.py"])
        screen.sees("dialog", "These names are taken")
        screen.button("Replace", "dialog").click()
        screen.sees("#code", "from the laptop")
        screen[".toast"].filter(has_text="Replaced").get_by_role("button", name="Undo").click()
        screen.sees("#code", "def orders")

        screen.show("Volumes")
        screen.sees("#volume-tree", "own.csv")
        screen.page.evaluate(DROP, ["#volume-tree [data-folder]", "large.csv", 100 * 2**20 + 1])
        screen.sees(".toast", "It is larger than 100 MB")
        screen.page.evaluate(DROP, ["#volume-tree [data-folder]", "<b>dropped.csv", 0])
        screen.sees("#volume-tree", "<b>dropped.csv")
        assert sorted(file.name for file in volume.iterdir()) == ["<b>dropped.csv", "own.csv"]
        screen.button("Actions for own.csv").press("Enter")
        screen.picture("files-menu")
        assert screen.serious_faults() == []
        screen.page.keyboard.press("Escape")

        other = visit(server.address, beside=screen)
        other.button("orders.py", "#file-tree").click()
        other.edit("orders.py", "# typed in the other tab")
        choose(screen, "orders.py", "Rename or move…")
        screen["#new-name"].fill("source/.sales.py")
        screen.page.keyboard.press("Enter")
        screen.sees("#path-refusal", "is hidden")
        screen.picture("rename")
        screen["#new-name"].fill("source/sales.py")
        screen.page.keyboard.press("Enter")
        other.sees("#open-files .unsaved", "sales.py")

        choose(screen, "sales.py", "Delete")
        other.sees("#file-state", "The file was removed")
        other.page.evaluate("async () => (await import('./static/js/actions.js')).saveFirst()")
        assert not (shop / "sales.py").exists()
        other.page.reload()
        other.sees("#code", "typed in the other tab")
        other.button("Recent changes to files", "#panel-files").click()
        other.sees("#file-changes", "Deleted sales.py")
        other.picture("file-changes")
        assert other.serious_faults() == []
        other.button("Undo", "#file-changes").click()
        other.sees("#file-changes li:first-child", "Renamed orders.py to sales.py")
        other.button("Close", "dialog").click()
        other.sees("#file-state", "Not saved")
        assert (shop / "sales.py").read_text() == original
        other["#on-save"].select_option("nothing")
        other.button("Save", "#editor-foot").click()
        other.until(lambda: (shop / "sales.py").read_text() == "# typed in the other tab")
