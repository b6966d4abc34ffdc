"""The benchmark's runner, at a scale where only results mean anything."""

import subprocess

from driver import ROOT, TIMEOUT


def against_the_bare_loop(weir, program):
    command = [ROOT / "bench/run", "--weir", program, "--scale", "0.05", "--repeats", "1", "totals/bare-loop"]
    return subprocess.run(command, env=weir.env, capture_output=True, text=True, timeout=TIMEOUT, check=False)


def test_weir_agrees_with_the_bare_loop(weir):
    finished = against_the_bare_loop(weir, weir.program)
    assert finished.returncode == 0, finished.stderr
    assert "bare loop: " in finished.stdout


def test_a_wrong_result_fails_the_run(weir, tmp_path):
    forgetful = tmp_path / "forgetful-weir"
    forgetful.write_text(f'#!/bin/sh\n[ "$1" = run ] && set -- "$@" --ttl 1ms\nexec "{weir.program}" "$@"\n')
    forgetful.chmod(0o755)
    finished = against_the_bare_loop(weir, forgetful)
    assert finished.returncode == 1
    assert "results differ" in finished.stderr
    assert "FAILED" in finished.stdout
