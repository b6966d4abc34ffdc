import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def fault_library(shared_directory):
    library = shared_directory / "faults.so"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("faults.c")], check=True
    )
    return library


@pytest.fixture
def fault(fault_library, tmp_path):
    """Gives the environment in which weir meets a fault. faults.c explains the arguments."""

    def environment(kind, at, match="", pace_us=0):
        return {
            "LD_PRELOAD": str(fault_library),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_DIR": str(tmp_path.resolve()),
            "FAULT": kind,
            "FAULT_AT": str(at),
            "FAULT_MATCH": match,
            "FAULT_PACE_US": str(pace_us),
        }

    return environment
