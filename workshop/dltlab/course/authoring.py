"""Starts a course of an instructor's own, from a one-lesson example that already verifies."""

import shutil
from pathlib import Path

from dltlab.errors import DltlabError


def new_course(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise DltlabError("FOLDER_NOT_EMPTY", f"{folder} is not empty.", "Name a new folder.")
    template, caches = Path(__file__).with_name("template"), shutil.ignore_patterns("__pycache__")
    shutil.copytree(template, folder, ignore=caches, dirs_exist_ok=True)
