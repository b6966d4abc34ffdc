"""The benchmark's own jobs and runner, at a scale where only their results mean anything."""

import os
import subprocess

from driver import BUILD, ROOT


WEIR = BUILD / "weir"


def run_bench(program, cache, *arguments):
    return subprocess.run(
        [ROOT / "bench/run", "--weir", program, "--scale", "0.02", "--repeats", "1", *arguments],
        env=os.environ | {"WEIR_CACHE_DIR": str(cache)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def test_weir_agrees_with_the_bare_loop(tmp_path):
    finished = run_bench(WEIR, tmp_path, "totals/bare-loop")
    assert finished.returncode == 0, finished.stderr
    assert "bare loop: " in finished.stdout


def test_a_wrong_result_fails_the_run(tmp_path):
    forgetful = tmp_path / "forgetful-weir"
    forgetful.write_text(f'#!/bin/sh\n[ "$1" = run ] && set -- "$@" --ttl 1ms\nexec "{WEIR}" "$@"\n')
    forgetful.chmod(0o755)
    finished = run_bench(forgetful, tmp_path, "totals/bare-loop")
    assert finished.returncode == 1
    assert "results differ" in finished.stderr
    assert "FAILED" in finished.stdout
