import json

import pytest

from dltlab.errors import DltlabError
from dltlab.pipeline.discovery import Choices, find_pipeline

FILE = {"file": {"path": "src/a.py"}}


@pytest.fixture
def read(project):
    project.write("src/a.py", "")
    project.write("src/deep/b.py", "")

    def find(**fields):
        text = json.dumps(fields, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
        return find_pipeline([project.write("settings.json", text)], Choices())

    return find


def test_exported_settings(read):
    pipeline = read(
        libraries=[{"notebook": {"path": "/Workspace/Repos/someone/repo/src/a"}}],
        catalog="Shop",
        target="sales",
        configuration={"on": True, "n": 3},
        clusters=[{"label": "default"}],
        development=False,
    )
    assert [source.name for source in pipeline.sources] == ["a.py"]
    assert (str(pipeline.namespace), pipeline.development) == ("shop.sales", False)
    assert pipeline.configuration == {"on": "true", "n": "3"}


def test_a_glob_takes_a_folder_and_those_below(read):
    sources = read(libraries=[{"glob": {"include": "src/**"}}]).sources
    assert [source.name for source in sources] == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"librarys": [FILE]}, "Did you mean `libraries`"),
        ({"libraries": ["a.py"]}, '{"file": {"path"'),
        ({"libraries": [{"file": {"path": "src/c.py"}}]}, "does not exist"),
        ({"libraries": [FILE, {"glob": {"include": "src/**"}}]}, "does not allow `glob`"),
        ({"libraries": [FILE], "schema": "a", "target": "b"}, "both `schema` and `target`"),
        ({"libraries": [{"file": {"path": "settings.json"}}]}, "is not a source file"),
        ({"libraries": [FILE], "catalog": "my shop"}, "not a valid name"),
        ({"libraries": [FILE], "configuration": {"a": {"b": 1}}}, "`configuration` is not valid"),
        ({"libraries": [FILE], "edition": "GOLD"}, "`edition` is not valid"),
    ],
)
def test_refused_with_a_line(read, fields, words):
    with pytest.raises(DltlabError) as raised:
        read(**fields)
    problem = raised.value.problem
    assert words in f"{problem.message} {problem.hint}"
    assert problem.line > 1
