"""What tests need from outside the project: a skip in a user's clone, a failure in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def program(name, *folders):
    """The path of a program, looked for in `folders` first and then on PATH."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or missing(f"the program {name}")


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    return path if path.exists() else missing(f"the data file ../shared/data/{name}")
