import tarfile
from zipfile import ZipFile

import pytest
from wheel.wheelfile import WheelFile

from dltlab.engine.jars import all_jars

pytestmark = pytest.mark.jvm


def test_a_bundle_holds_the_wheels_the_jars_and_the_data(project):
    """pip has no index here: it is given one made-up wheel, and told to leave out dependencies."""
    with WheelFile(project.write("index/pip-1-py3-none-any.whl", b""), "w") as wheel:
        wheel.writestr("pip-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pip\nVersion: 1\n")
        wheel.writestr("pip-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    pip = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_FIND_LINKS": str(project.folder / "index")}
    rows = project.write("rows.csv", "Year,First Name,County,Sex,Count\n2021,IVY,Erie,F,5\n")

    ran = project.cli(
        "bundle", "--platform", "macos-arm64", "--python", "3.12", "--file", rows, env=pip
    )

    assert ran.status == 0, ran.text
    archive = project.folder / "dltlab-offline.tar"
    with tarfile.open(archive) as tar:
        files = {m.name.removeprefix("dltlab-offline/"): tar.extractfile(m) for m in tar}
        wheels = {name.split("-")[0]: files[name] for name in files if name.endswith(".whl")}
        assert wheels.keys() == {"wheels/dltlab", "wheels/pyspark", "wheels/pip"}
        assert "dltlab/lessons/course.toml" in ZipFile(wheels["wheels/dltlab"]).namelist()
        assert files.keys() > {
            "install.py",
            "NOTICE",
            *(f"jars/{jar.path.name}" for jar in all_jars()),
        }
        assert files["baby-names.csv"].read() == rows.read_bytes()
    archive.unlink()  # pytest keeps its folders, and this is half a gigabyte
