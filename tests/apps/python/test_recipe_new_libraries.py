"""Runs some tests again with conda-forge's libraries, which Debian lacks or has too old."""

import subprocess
from pathlib import Path

import pytest
import troupe

BUILD = Path(troupe.__file__).parents[2]


@pytest.mark.parametrize(
    ("environment", "name", "chosen"),
    [
        ("frames", "test_frames.py", ""),
        ("frames", "test_sklearn.py", ""),
        ("torch", "test_torch.py", "not protobuf"),
    ],
)
def test_the_newest_libraries_work_too(environment, name, chosen):
    python = BUILD / environment / "bin/python"
    if not python.exists():
        pytest.skip(f"./run recipes installs build/{environment}")
    pytest_flags = "-m", "pytest", "-q", "-rsf", "-p", "no:cacheprovider", "-k", chosen
    done = subprocess.run(
        [python, *pytest_flags, Path(__file__).with_name(name)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "./run recipes" not in done.stdout, "a test was skipped for want of a library"
