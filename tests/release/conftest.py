import shutil
from pathlib import Path

import pytest

collect_ignore = ["study"]


@pytest.fixture(scope="module")
def old_study(tmp_path_factory):
    """A copy of the study that release 1eba50f wrote."""
    folder = shutil.copytree(Path(__file__).parent / "study", tmp_path_factory.mktemp("release") / "study")
    (folder / "gitignore").rename(folder / ".gitignore")
    return folder
