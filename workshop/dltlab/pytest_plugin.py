"""The `dltlab` fixture. pytest loads this file in every run, so it imports nothing early."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from dltlab.testing import Workspace


@pytest.fixture
def dltlab(tmp_path: Path) -> "Workspace":
    """An empty lab of this test's own, on the shared warm engine."""
    from dltlab.testing import Workspace

    return Workspace(tmp_path / "lab")
