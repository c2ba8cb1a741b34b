"""The files whose edit can change what a pipeline, or a run of its tests, comes to."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dltlab.errors import DltlabError
from dltlab.project.settings import Pipeline
from dltlab.project.source.folders import files_under
from dltlab.project.source.import_graph import follow_imports

_SETTINGS_SUFFIXES = (".json", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf")
_TESTS = ("test_*.py", "*_test.py", "conftest.py", "*.unit_tests.y*ml", "pytest.ini")
_TEST_FOLDERS = {"test", "tests", "fixtures"}
_MOST_NEIGHBOURS = 500


def files_of(pipeline: Pipeline) -> set[Path]:
    """Its settings, its source, and what that imports or opens."""
    files = {*pipeline.sources, *filter(None, [pipeline.settings_file])}
    with suppress(DltlabError, OSError):  # an update says what is wrong
        if pipeline.settings_file and pipeline.bundle_key:
            from dltlab.project.bundle_tree import included_files  # YAML is slow to import
            from dltlab.project.bundles import bundle_declaring

            bundle = bundle_declaring(pipeline.settings_file)
            files |= {bundle, *included_files(bundle)}
        imports = pipeline.imports()
        files |= {*imports.files, *imports.opened}
        # A file whose name is worked out as the source runs is most likely one of settings.
        for folder in {s.parent for s in pipeline.sources} if imports.opens_unknown else ():
            neighbours = islice(files_under(folder), _MOST_NEIGHBOURS)
            files |= {file for file in neighbours if file.suffix.lower() in _SETTINGS_SUFFIXES}
    return files


def files_of_tests(places: Iterable[Path], pipeline: Pipeline | None) -> set[Path]:
    """The tests in or beside these places, their fixtures, and what they import or open."""
    files = set(pipeline.test_sources if pipeline else ())
    for folder in {place if place.is_dir() else place.parent for place in places}:
        for file in files_under(folder):
            is_fixture = _TEST_FOLDERS.intersection(file.relative_to(folder).parts[:-1])
            if is_fixture or any(map(file.match, _TESTS)):
                files.add(file)
    with suppress(DltlabError, OSError):
        roots = [*pipeline.import_roots, *{s.parent for s in pipeline.sources}] if pipeline else []
        imports = follow_imports(sorted(file for file in files if file.suffix == ".py"), roots)
        files |= {*imports.files, *imports.opened}
    return files
