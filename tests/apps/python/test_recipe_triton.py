"""Checks `troupe serve` with the real tritonclient, which Debian lacks."""

import subprocess
from pathlib import Path

import pytest
import troupe

PYTHON = Path(troupe.__file__).parents[2] / "serving/bin/python"


def test_tritonclient_works_with_every_kind_of_model():
    if not PYTHON.exists():
        pytest.skip("./run recipes installs tritonclient in build/serving")
    checks = Path(__file__).with_name("triton_client_checks.py")
    # conftest.py imports the troupe package, which is built for another version of Python.
    command = [PYTHON, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
