"""Runs the tests of data frames again with conda-forge's libraries, some of which Debian lacks."""

import subprocess
from pathlib import Path

import pytest
import troupe

PYTHON = Path(troupe.__file__).parents[2] / "frames/bin/python"


@pytest.mark.skipif(not PYTHON.exists(), reason="./run recipes installs polars, pyarrow and DuckDB")
@pytest.mark.parametrize("name", ["test_frames.py", "test_sklearn.py"])
def test_the_newest_libraries_work_too(name):
    pytest_flags = "-m", "pytest", "-q", "-rsf", "-p", "no:cacheprovider"
    done = subprocess.run(
        [PYTHON, *pytest_flags, Path(__file__).with_name(name)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "./run recipes" not in done.stdout, "a test was skipped for want of a library"
