import json
import os
import signal
import time

from monitoring import Watched

from driver import committed, example
from kafka_ledger import accepting

ALARMS = """
#include <weir/weir.h>

WEIR_RECORD(event, (string, name), (time, at));

WEIR_PROCESS(set_timer, event, event) {
    weir_set_event_timer(ctx, in->at);
}

WEIR_ON_TIMER(ring, event) {
    weir_emit(out, (event){weir_key(ctx, string), due});
}

WEIR_JOB(job, "alarms") {
    weir_event_time time = {.field = "at", .idle_after = weir_param_duration(job, "idle", "1h")};
    weir_keyed *by_name = weir_key_by(weir_input(job, event, .event_time = time), "name");
    weir_output(weir_process(by_name, set_timer, .uid = "alarms", .on_event_time = ring));
}
"""


def test_offsets_reach_the_group_and_a_new_job_can_start_there(ledger, broker):
    ledger.send(30)
    ledger.run("-p", 2, reading=f"group={ledger.source}")
    table = broker.tool("consumer.group.ConsumerGroupCommand", "--describe", "--group", ledger.source)
    rows = [line.split() for line in table.splitlines() if line.startswith(ledger.source)]
    assert sum(int(row[3]) for row in rows) == 30 and {row[5] for row in rows} == {"0"}
    ledger.send(4)
    ledger.run(reading=f"group={ledger.source}&start=committed", directory="new")
    assert ledger.seen() == 34


def test_a_start_at_a_time(ledger):
    ledger.send(10, "-p", 0)
    ledger.send(10, "-p", 1)
    moment = int(time.time() * 1000) + 1
    time.sleep(0.005)
    ledger.send(3, "-p", 1)
    ledger.run(reading=f"start={moment}")
    assert ledger.seen() == 3


def test_a_start_at_the_latest_holds_across_an_early_kill(ledger):
    ledger.send(10)
    ledger.sent.clear()
    job = ledger.start("--checkpoint-interval", "1h", reading="start=latest")
    job.wait_until(lambda: list(ledger.weir.directory.glob("checkpoints/chk-*/manifest")), "a checkpoint")
    job.kill()
    ledger.send(5)
    ledger.run(reading="start=latest")
    ledger.assert_each_once()


def test_a_bounded_read_ends_on_a_transaction_marker(ledger):
    ledger.send(10, "-X", f"transactional.id={ledger.source}")
    ledger.run("-p", 5)
    ledger.run()
    ledger.assert_each_once()


def test_offsets_lost_to_retention_stop_the_job_until_that_is_accepted(ledger, broker, tmp_path):
    def delete_before(offset):
        plan = {"version": 1, "partitions": [{"topic": ledger.source, "partition": 1, "offset": offset}]}
        (tmp_path / "delete.json").write_text(json.dumps(plan))
        broker.tool("DeleteRecordsCommand", "--offset-json-file", tmp_path / "delete.json")

    ledger.send(10, "-p", 1)
    ledger.run()
    ledger.send(10, "-p", 1)
    delete_before(16)
    refusal = ledger.run(status=3).stderr
    assert "partition 1 lost offsets 10 to 15" in refusal
    ledger.run(*accepting(refusal, "gap"))
    assert ledger.seen() == 14

    # Again, while the job runs, and with the earlier acceptance still on its command line.
    job = ledger.start(*accepting(refusal, "gap"), "-D", "restart-strategy.exponential-delay.initial-backoff=10ms")
    ledger.send(1, "-p", 1)
    job.wait_until(lambda: ledger.seen() == 15, "a result")
    os.kill(job.worker_pid(), signal.SIGSTOP)
    time.sleep(0.3)  # Until the broker has answered the fetch that was under way.
    ledger.send(10, "-p", 1)
    delete_before(25)
    os.kill(job.worker_pid(), signal.SIGCONT)
    assert "partition 1 lost offsets 21 to 24" in job.wait(3).stderr


def test_an_input_is_its_topic_and_not_its_address(weir, ledger, broker, topic):
    def run(address, name, **keywords):
        options = [
            "--input",
            f"kafka://{address}/{name}?stop=end",
            "--output",
            "out",
            "--checkpoint-dir",
            "checkpoints",
        ]
        return weir.run(example("user_totals"), *options, **keywords)

    ledger.send(5)
    run(broker.address, ledger.source)
    ledger.send(5)
    run(f"localhost:{broker.ports['plain']},{broker.address}", ledger.source)
    assert len(committed(weir.directory / "out")) == 10
    assert ledger.source in run(broker.address, topic(), status=3).stderr


def test_the_same_name_in_another_cluster_is_another_input(ledger, weir, topic):
    """The savepoint is made to name another cluster, which costs less than starting one."""
    ledger.send(5)
    ledger.run()
    dump = weir.command("state", "dump", "checkpoints").stdout
    assert "weir0tests0cluster00AA" in dump
    (weir.directory / "edited.jsonl").write_text(dump.replace("weir0tests0cluster00AA", "another"))
    weir.command("state", "load", "edited.jsonl", "edited")
    ledger.sink = topic()
    refusal = ledger.run("-s", "edited", directory="new", status=3).stderr
    assert "was in cluster another" in refusal
    ledger.run("-s", "edited", *accepting(refusal, "new-topic"), directory="new")
    assert list(ledger.totals().values()) == [[2]] * 5


def start_alarms(weir, broker, source, idle):
    options = ["--output", "out", "--checkpoint-dir", "checkpoints", "--checkpoint-interval", "50ms", "-p", 2]
    return weir.start(weir.job(ALARMS), "--input", f"kafka://{broker.address}/{source}", *options, "--", "--idle", idle)


def send_alarms(broker, source, partition, *hours):
    events = [{"name": f"p{partition}", "at": f"2024-05-01T{hour:02}:00:00Z"} for hour in hours]
    broker.produce(source, [f"|{json.dumps(event)}" for event in events], "-p", partition)


def test_the_slowest_partition_holds_the_watermark(weir, broker, topic):
    source = topic()
    send_alarms(broker, source, 0, 1, 20)
    send_alarms(broker, source, 1, 5, 21)
    job = start_alarms(weir, broker, source, "1h")
    job.wait_until(lambda: list(weir.directory.glob("checkpoints/chk-*/manifest")), "a checkpoint")
    assert not committed(weir.directory / "out")
    send_alarms(broker, source, 2, 2, 4)
    job.wait_until(lambda: len(committed(weir.directory / "out")) >= 2, "two alarms")
    job.stop()
    assert sorted(row["name"] for row in committed(weir.directory / "out")) == ["p0", "p2"]


def test_an_idle_partition_lets_the_watermark_go(weir, broker, topic):
    source = topic()
    send_alarms(broker, source, 0, 1, 2, 3)
    job = start_alarms(weir, broker, source, "200ms")
    job.wait_until(lambda: len(committed(weir.directory / "out")) == 2, "two alarms")
    job.stop()


def test_the_lag_is_a_metric(weir, ledger, broker):
    ledger.send(30)
    source = f"kafka://{broker.address}/{ledger.source}"
    job = Watched(weir, example("user_totals"), "--input", source, "--checkpoint-storage", "memory")
    job.when(lambda m: m("records_in_total", operator="input") == 30 and m("source_pending_records") == 0)
