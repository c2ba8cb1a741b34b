import pytest

from dltlab.api.file_system import FileSystem
from dltlab.catalog.paths import Paths
from dltlab.errors import SourceError
from support.web_server import Reply

FILES = "/Volumes/c/s/v"


@pytest.fixture
def fs(lab, tmp_path):
    (lab.volumes / "c/s/v").mkdir(parents=True)
    (tmp_path / "mounted").mkdir()
    (tmp_path / "mounted/a.txt").write_text("mounted")
    return FileSystem(Paths(lab, {"/mnt/in": tmp_path / "mounted"}))


def test_files_can_be_put_copied_moved_listed_and_removed(fs):
    fs.put(f"{FILES}/a.txt", "hello")
    fs.cp(f"dbfs:{FILES}/a.txt", "s3://bucket/deep/")
    fs.mv("s3://bucket/deep", f"{FILES}/moved", recurse=True)
    listed = [(entry.path, entry.name, entry.size) for entry in fs.ls(FILES)]
    assert listed == [(f"dbfs:{FILES}/a.txt", "a.txt", 5), (f"dbfs:{FILES}/moved/", "moved/", 0)]
    assert fs.head(f"{FILES}/moved/a.txt", 4) == "hell"
    assert (fs.rm(FILES, True), fs.ls(FILES), fs.rm("/nothing")) == (True, [], False)


def test_a_failed_copy_from_a_url_keeps_the_old_file(fs, server):
    fs.cp(server.serve("/x.csv", b"whole"), FILES)
    with pytest.raises(SourceError, match="stopped halfway"):
        fs.cp(server.serve("/x.csv", Reply(b"ha", length=9)), f"{FILES}/x.csv")
    assert [fs.head(entry.path) for entry in fs.ls(FILES)] == ["whole"]


def test_no_path_leaves_the_lab(fs, lab):
    fs.put("/../../escaped.txt", "x")
    fs.put(f"{FILES}/../../../../../.dltlab/x", "x")
    assert sorted(path.name for path in (lab.root / "dbfs").iterdir()) == [".dltlab", "escaped.txt"]


def test_of_this_computers_folders_only_scratch_ones_are_removed(fs, lab, tmp_path):
    fs.put(f"file:{tmp_path}/scratch/a.txt", "x")
    assert fs.rm(f"file:{tmp_path}/scratch", True)
    with pytest.raises(SourceError, match="OUTSIDE_LAB"):
        fs.rm(f"file:{tmp_path}", True)
    assert lab.exists


@pytest.mark.parametrize(
    ("action", "code"),
    [
        (lambda fs: fs.rm("/", True), "CANNOT_REMOVE_ROOT"),
        (lambda fs: fs.rm("/Volumes/c", True), "CANNOT_REMOVE_ROOT"),
        (lambda fs: fs.rm("/mnt/in/a.txt"), "READ_ONLY_MOUNT"),
        (lambda fs: fs.mv("/mnt/in/a.txt", FILES), "READ_ONLY_MOUNT"),
        (lambda fs: fs.put("/Volumes/c/s/w/a", "x"), "VOLUME_NOT_FOUND"),
        (lambda fs: fs.put("s3://../a", "x"), "INVALID_PATH"),
        (lambda fs: fs.cp("/mnt/in", FILES), "IS_A_FOLDER"),
        (lambda fs: fs.ls("/mnt/out"), "PATH_NOT_FOUND"),
    ],
)
def test_refused(fs, action, code):
    with pytest.raises(SourceError, match=code):
        action(fs)
    assert fs.head("/mnt/in/a.txt") == "mounted"
