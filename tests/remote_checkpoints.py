"""What checkpoints promise on S3 and on HDFS alike. Each suite subclasses this, and gives the fixtures `server`
and `remote`: a fresh directory with `location`, `impatient` options, `names()`, `read`, `write` and `delete`."""

import subprocess

import pytest

from driver import BUILD, ROOT, committed

KEYS = 50
COUNTER = """
#include <weir/weir.h>

WEIR_RECORD(tally, (int64, key), (int64, count));
WEIR_VALUE_STATE(seen, "seen", int64);

WEIR_GENERATOR(next, tally) {
    return (tally){.key = (int64_t)(index % 50)};
}

WEIR_MAP(count, tally, tally) {
    weir_set(ctx, seen, weir_get(ctx, seen) + 1);
    return (tally){in->key, weir_get(ctx, seen)};
}

WEIR_JOB(job, "counter") {
    weir_stream *keys = weir_generate(job, next, .count = weir_param(job, "count", int64, "0"), .per_second = 2000);
    weir_output(weir_map(weir_key_by(keys, "key"), count, .uid = "count", .state = {seen}));
}
"""


def assert_storage_contract(location, env):
    subprocess.run([ROOT / "scripts/build", "storage_test"], check=True)
    done = subprocess.run(
        [BUILD / "tests/storage_test"], env=env | {"WEIR_TEST_STORAGE": location}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def run_briefly(weir, location, *options, **keywords):
    """Counts one record of each key, and takes one checkpoint."""
    arguments = ["--checkpoint-dir", location, "--output", "out", *options, "--", "--count", KEYS]
    return weir.run(weir.job(COUNTER), *arguments, **keywords)


def start(weir, location, *options, output="out", **keywords):
    arguments = ["--checkpoint-dir", location, "--checkpoint-interval", "100ms", "--output", output, *options]
    return weir.start(weir.job(COUNTER), *arguments, **keywords)


def wait_for_commits(weir, job, count=3):
    def parts():
        return len(list(weir.directory.glob("out/part-*")))

    before = parts()
    job.wait_until(lambda: parts() >= before + count, "more commits")


def assert_counted_once(weir):
    counts = {}
    for row in committed(weir.directory / "out"):
        counts.setdefault(row["key"], []).append(int(row["count"]))
    assert len(counts) == KEYS
    assert all(series == list(range(1, len(series) + 1)) for series in counts.values())
    assert max(map(len, counts.values())) - min(map(len, counts.values())) <= 1


class RemoteCheckpoints:
    def test_the_storage_contract_holds(self, weir, remote):
        assert_storage_contract(remote.location, weir.env)

    @pytest.mark.parametrize("backend", ["heap", "rocksdb"])
    def test_a_killed_job_resumes_at_any_parallelism(self, weir, remote, backend):
        for parallelism in (1, 3, 2):
            job = start(weir, remote.location, "-p", parallelism, "--state-backend", backend)
            wait_for_commits(weir, job)
            job.kill()
        job = start(weir, remote.location, "--state-backend", backend)
        wait_for_commits(weir, job)
        job.stop()
        assert_counted_once(weir)
        assert len({name.split("/")[0] for name in remote.names() if name.startswith("chk-")}) == 1
        assert not [name for name in remote.names() if ".weir-upload" in name]

    def test_savepoints_are_read_built_and_rewound_to(self, weir, remote):
        checkpoints, copy = f"{remote.location}/state", f"{remote.location}/copy"
        job = start(weir, checkpoints)
        wait_for_commits(weir, job)
        saved = weir.command("savepoint", "counter", f"{remote.location}/saved/").stdout.splitlines()[-1]
        wait_for_commits(weir, job)
        job.stop()
        latest = weir.command("state", "ls", checkpoints).stdout.splitlines()[0]
        assert '"seen":' in weir.command("state", "get", f"{latest}/", 7).stdout
        weir.command("state", "load", "-", copy, stdin=weir.command("state", "dump", saved).stdout)
        weir.command("state", "diff", saved, copy, "--exit-code")
        written = len(committed(weir.directory / "out"))
        weir.command("rewind", checkpoints, copy)
        assert len(committed(weir.directory / "out")) < written
        job = start(weir, checkpoints)
        wait_for_commits(weir, job)
        job.stop()
        assert_counted_once(weir)

    def test_an_outage_fails_checkpoints_but_not_the_job(self, weir, remote, server):
        job = start(weir, remote.location, *remote.impatient)
        wait_for_commits(weir, job)
        worker = job.worker_pid()
        server.kill()
        job.wait_for_message(remote.location + "/")
        assert "checkpoint" in job.stderr.splitlines()[-1].lower()
        server.start()
        wait_for_commits(weir, job)
        assert job.worker_pid() == worker
        job.kill()
        job = start(weir, remote.location)
        wait_for_commits(weir, job)
        job.stop()
        assert_counted_once(weir)

    def test_a_second_writer_fences_the_first(self, weir, remote):
        first = start(weir, remote.location)
        wait_for_commits(weir, first)
        second = start(weir, remote.location, output="elsewhere")
        second.wait_until(lambda: first.process.poll() is not None, "the end of the first")
        assert f"taken over by process {second.worker_pid()}" in first.wait(3).stderr
        second.stop()

    def test_another_job_is_refused_and_leaves_the_owner_running(self, weir, remote):
        owner = start(weir, remote.location)
        wait_for_commits(weir, owner)
        stranger = weir.job(COUNTER.replace('"counter"', '"stranger"'))
        assert "counter" in weir.run(stranger, "--checkpoint-dir", remote.location, status=3).stderr
        wait_for_commits(weir, owner)
        owner.stop()
        assert_counted_once(weir)

    @pytest.mark.parametrize(
        "prefix, damage",
        [("data/", "missing"), ("data/", "flipped"), ("data/", "cut"), ("chk-", "flipped"), ("chk-", "missing")],
    )
    def test_damage_is_named_and_nothing_is_restored(self, weir, remote, prefix, damage):
        run_briefly(weir, remote.location)
        name = max((name for name in remote.names() if name.startswith(prefix)), key=lambda n: len(remote.read(n)))
        whole = remote.read(name)
        middle = len(whole) // 2
        if damage == "missing":
            remote.delete(name)
        elif damage == "cut":
            remote.write(name, whole[:middle])
        else:
            remote.write(name, whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
        message = start(weir, remote.location).wait(3).stderr
        assert (remote.location if (prefix, damage) == ("chk-", "missing") else name) in message
        assert len(committed(weir.directory / "out")) == KEYS

        remote.write(name, whole)
        job = start(weir, remote.location)
        wait_for_commits(weir, job, 1)
        job.stop()
        assert_counted_once(weir)
