"""A short, seeded run of each fuzzer. For a longer one, run build-fuzz/tests/NAME by itself."""

import os
import subprocess
from pathlib import Path

import pytest

from driver import BUILD, ROOT

FUZZERS = sorted(source.stem for source in Path(__file__).parent.glob("*_fuzz.c"))
FUZZ_BUILD = Path(f"{BUILD}-fuzz")
# After the two bytes that pick a fuzzer's options.
SEEDS = [
    b'\0\x08a,b,c\r\n"x ""y""",1.50,2024-01-02T03:04:05Z\r\n',
    b'\x07\x08{"a":1,"b":{"x":2,"y":"AA=="}}\n',
    b"\x05\x001,234.5e3",
]


@pytest.fixture(scope="module", autouse=True)
def programs():
    subprocess.run([ROOT / "scripts/install-packages", "clang", "libclang-rt-dev"], check=True)
    subprocess.run(
        [ROOT / "scripts/build", "-DWEIR_SANITIZE=fuzzer-no-link,address,undefined", *FUZZERS],
        env=os.environ | {"CC": "clang", "CXX": "clang++", "WEIR_BUILD_DIR": str(FUZZ_BUILD)},
        check=True,
    )


@pytest.mark.parametrize("fuzzer", FUZZERS)
def test_no_input_breaks_it(fuzzer, tmp_path):
    for number, seed in enumerate(SEEDS):
        (tmp_path / str(number)).write_bytes(seed)
    command = [FUZZ_BUILD / "tests" / fuzzer, "-seed=1", "-runs=50000", "-max_len=256", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
