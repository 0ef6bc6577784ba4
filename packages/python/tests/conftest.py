"""These tests run the binary that KLAMM_BINARY names, and use its commands as their Kafka client."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def cli():
    def run(cluster, *arguments, text=""):
        command = [os.environ["KLAMM_BINARY"], *arguments, "-b", cluster.bootstrap_servers]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout

    return run


@pytest.fixture(autouse=True)
def importable_in_children(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "src"), prepend=os.pathsep)
