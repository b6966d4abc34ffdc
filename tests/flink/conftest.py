import shutil
import subprocess
from pathlib import Path

import pytest

from driver import ROOT


@pytest.fixture(scope="session")
def flink_jars():
    """The directory of Flink's own jars."""
    if shutil.which("java") is None:
        subprocess.run([ROOT / "scripts/install-packages", "default-jdk-headless"], check=True)
    return Path(subprocess.check_output([ROOT / "scripts/fetch-flink"], text=True).strip())
