"""One archive from which a learner installs dltlab, and does every lesson, with no network."""

import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from dltlab.atomic import replacing
from dltlab.classroom import wheels
from dltlab.course.download import Download
from dltlab.engine import jars

_TOP = "dltlab-offline"


def write_bundle(
    file: Path,
    platforms: Sequence[str],
    pythons: Sequence[str],
    download: Download | None,
    report: Callable[[str], None],
) -> None:
    pinned = jars.all_jars()
    jars.fetch(pinned, report)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".bundle-") as scratch:
        report("Packing dltlab and Spark")
        wheels.pack_pyspark(Path(scratch))
        ours = wheels.pack_dltlab(Path(scratch))
        for platform in platforms:
            for python in pythons:
                report(f"Getting the packages for Python {python} on {platform}")
                wheels.download_dependencies(ours, platform, python)
        members = {f"wheels/{wheel.name}": wheel for wheel in Path(scratch).glob("*.whl")}
        members |= {f"jars/{jar.path.name}": jar.path for jar in pinned}
        members["install.py"] = Path(__file__).with_name("install_offline.py")
        members["NOTICE"] = Path(__file__).with_name("bundle_notice.txt")
        if download:
            members["baby-names.csv"] = Path(scratch, "baby-names.csv")
            members["baby-names.csv"].write_bytes(download.served)
        report("Writing the archive")
        with (
            replacing(file) as stream,
            tarfile.open(fileobj=stream, mode="w", dereference=True) as tar,
        ):
            for name, source in members.items():
                tar.add(source, f"{_TOP}/{name}")
