"""Options, configuration keys, help, and what a run says about itself."""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from driver import ROOT, committed, example

TOTALS = example("user_totals")
PAYMENTS = "user_id,amount,timestamp\nada,1.50,1700000000000\nbob,1.00,1700000000001\nada,2.25,1700000000002\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--checkpoint-dri", "x"], "did you mean --checkpoint-dir?"),
        (["--input"], "--input needs a value"),
        (["--checkpoint-dir", "--fresh"], "--checkpoint-dir needs a value"),
        (["--checkpoint-dir", ""], "the value is empty"),
        (["-p", "0"], "from 1 to 128"),
        (["-p129"], "from 1 to 128"),
        (["--checkpoint-interval=soon"], "--checkpoint-interval: "),
        (["--state-backend", "forst"], "not one of heap|rocksdb"),
        (["--column", "user_id"], "FIELD=HEADER"),
        (["--input", "a.csv", "b.csv"], "unexpected argument 'b.csv'"),
        (["-D", "execution.checkpointing.intervall=1s"], "did you mean 'execution.checkpointing.interval'?"),
        (["-D", "taskmanager.memory.process.sise=1g"], "did you mean 'taskmanager.memory.process.size'?"),
        (["-D", "parallelism.default"], "KEY=VALUE"),
        (["--checkpoint-storage", "memory", "--checkpoint-dir", "x"], "both to memory and to a directory"),
        (["--config", "absent.yaml"], "cannot read the configuration"),
        (["--listen", "localhost"], "not HOST:PORT"),
    ],
)
def test_wrong_usage_is_explained(weir, arguments, message):
    assert message in weir.run(TOTALS, *arguments, status=2).stderr


def test_the_value_of_an_unknown_key_is_not_shown(weir):
    assert "hunter2" not in weir.run(TOTALS, "-Ds3.secret-kye=hunter2", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flinks_configuration_file_is_used_and_the_command_line_wins(weir, tmp_path, encoding):
    (tmp_path / "in.csv").write_text(PAYMENTS)
    (tmp_path / "config.yaml").write_text(
        "jobmanager:\n  rpc:\n    port: 6123\n"
        "state.checkpoints.dir: from-file\n"
        "execution:\n  checkpointing:\n    interval: 3 min\n    mode: EXACTLY_ONCE\n"
        "state.backend: hashmap\nenv.java.opts.all: [a, b]\n",
        encoding=encoding,
        newline="\r\n",
    )
    result = weir.run(TOTALS, "--input", "in.csv", "--config", "config.yaml")
    assert "here: jobmanager.rpc.port, execution.checkpointing.mode, env.java.opts.all\n" in result.stderr
    assert (tmp_path / "from-file").is_dir()
    result = weir.run(TOTALS, "--input", "in.csv", "--checkpoint-dir", "from-flag", "--config", "config.yaml")
    assert len(result.rows) == 3
    assert (tmp_path / "from-flag").is_dir()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Sizes\nparalelism.default: 2\n", "config.yaml:2: unknown configuration key 'paralelism.default'"),
        ("parallelism.default: 2\nparallelism:\n  default: 3\n", "config.yaml:3: parallelism.default is set twice"),
        ("parallelism.default: many\n", "config.yaml:1: parallelism.default: 'many'"),
        ("parallelism.default=2\n", "key: value"),
        ("env: [\n", "not YAML"),
        ("env: &loop\n  again: *loop\n", "32 levels"),
        ("[" * 200000, "32 levels"),
    ],
    ids=range(7),
)
def test_a_wrong_configuration_file_is_refused_with_its_line(weir, tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    assert message in weir.run(TOTALS, "--config", "config.yaml", status=2, timeout=10).stderr


def test_the_summary_and_the_report_say_what_was_resumed_read_and_written(weir, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.csv").write_text(PAYMENTS)
    options = ["--input", "in", "--output", "out", "--checkpoint-dir", "state", "--report", "report.json"]
    assert re.search(r"finished: read 3 records, wrote 3 in .*; 2 keys", weir.run(TOTALS, *options).stderr)
    first = json.loads((tmp_path / "report.json").read_text())

    (tmp_path / "in/2.csv").write_text("user_id,amount,timestamp\neve,1,1700000000003\n")
    summary = weir.run(TOTALS, *options).stderr
    assert f"resumed from checkpoint {first['last_checkpoint_id']}, read 1 record, wrote 1" in summary
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["exit_status"], report["restored_keys"], report["keys"], report["records_read"]) == (0, 2, 3, 1)
    assert report["peak_memory_bytes"] > 1 << 20


def test_quiet_says_nothing(weir):
    assert weir.run(TOTALS, "-q", stdin=PAYMENTS).stderr == ""


def test_checkpoints_in_memory_commit_output_and_say_what_they_survive(weir, tmp_path):
    (tmp_path / "in.csv").write_text(PAYMENTS)
    options = ["--input", "in.csv", "--output", "out", "--follow", "--checkpoint-interval", "10ms"]
    job = weir.start(TOTALS, *options, "--state-backend", "jobmanager")
    job.wait_until(lambda: len(committed(tmp_path / "out")) == 3)
    assert "survive no crash" in job.stop().stderr


def test_a_terminal_gets_a_progress_line(weir, tmp_path):
    (tmp_path / "in.csv").write_text(PAYMENTS)
    screen, terminal = pty.openpty()
    command = [weir.program, "run", TOTALS, "--input", "in.csv", "--output", "out", "--follow", "--checkpoint-dir", "s"]
    with subprocess.Popen(command, stderr=terminal, cwd=tmp_path, env=weir.env | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"2 keys" not in shown and select.select([screen], [], [], 30)[0] and len(shown) < 4096:
                shown += os.read(screen, 4096)
        finally:
            process.terminate()
    os.close(screen)
    assert re.search(rb"\r\x1b\[K3 read, \d+/s \| 2 keys", shown)


def commands_of(weir):
    return re.findall(r"^  ([a-z]+(?: [a-z-]+)?)(?:  |$)", weir.command("help").stdout, re.MULTILINE)


def test_every_command_has_help_with_examples(weir):
    commands = commands_of(weir)
    assert {"run", "build", "list", "savepoint", "checkpoint", "stop", "cancel"} <= set(commands)
    for command in commands:
        text = weir.command(*command.split(), "--help").stdout
        assert text.startswith(f"Usage: weir {command}")
        assert f"weir {command}" in text.split("Examples:")[1]


def test_the_manual_names_every_option_and_key(weir):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    helps = "".join(weir.command(*command.split(), "--help").stdout for command in commands_of(weir))
    names = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", helps, re.MULTILINE)
    names += re.findall(r"^  ([\w.-]+)\*?=", weir.command("help", "keys").stdout, re.MULTILINE)
    assert len(names) > 50
    assert [name for name in names if name not in manual] == []


@pytest.mark.parametrize(("word", "message"), [("savepont", "`weir savepoint`"), ("job.c", "`weir run job.c`")])
def test_an_unknown_command_gets_a_suggestion(weir, word, message):
    assert message in weir.command(word, status=2).stderr
