"""Completion, through bash."""

import subprocess

import pytest

from clicks import Clicks


def offered(weir, line):
    script = """
        source <("$0" completion bash)
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        _weir "$0" 2>/dev/null
        echo "${COMPREPLY[@]}"
    """
    return subprocess.check_output(
        ["bash", "-c", script, weir.program, *line.split(" ")], env=weir.env, text=True
    ).split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("st", ["stop", "state"]),
        ("state d", ["dump", "diff"]),
        ("run job.c --checkpoint-d", ["--checkpoint-dir"]),
        ("run --help", ["--help"]),
        ("run --state-backend ", ["heap", "rocksdb"]),
        ("run -D parallel", ["parallelism.default="]),
        ("run --input ", []),
    ],
)
def test_commands_options_and_keys_are_completed(weir, line, words):
    assert offered(weir, line) == words


def test_running_jobs_are_completed(weir):
    job = Clicks(weir).start()
    assert offered(weir, "stop -p saved ") == ["clicks", job.id]
    assert offered(weir, "savepoint clicks ") == []
