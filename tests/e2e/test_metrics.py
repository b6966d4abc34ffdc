"""/metrics against figures that are known, findings in the log, and the log as JSON."""

import json
import os
import random
import signal
import threading
import time

import pytest
from monitoring import FORGET, HANG, REJECT, Shop, Watched

from driver import example


def some_sales(count, seed, prefix="u"):
    chance = random.Random(seed)
    return [(f"{prefix}{chance.randrange(900)}", chance.randrange(40)) for _ in range(count)]


def truth_of(sales):
    items = {}
    for user, item in sales:
        if item == FORGET:
            items.pop(user, None)
        elif item != REJECT:
            items.setdefault(user, []).append(item)
    return {
        "keys": len(items),
        "spent": len(items),
        "spent bytes": 8 * len(items),
        "last-odd": sum(any(item % 2 for item in own) for own in items.values()),
        "items": sum(map(len, items.values())),
        "counts": sum(len(set(own)) for own in items.values()),
        "timers": sum(len({item % 3 for item in own}) for own in items.values()),
    }


def state_in(metrics):
    return {
        "keys": metrics("operator_keys", operator="sell"),
        "spent": metrics("state_keys", operator="sell", state="spent", estimated="false"),
        "spent bytes": metrics("state_bytes", state="spent"),
        "last-odd": metrics("state_keys", state="last-odd", estimated="false"),
        "items": metrics("state_entries", state="items"),
        "counts": metrics("state_entries", state="counts"),
        "timers": metrics("timers", operator="sell", clock="event"),
    }


@pytest.mark.parametrize("backend", ["heap", "rocksdb"])
def test_the_figures_are_the_true_ones_also_after_a_restore_at_another_parallelism(weir, backend):
    sales = some_sales(3000, 1) + [("big", item) for item in range(2000)] + [("nobody", REJECT), ("u1", REJECT)]
    sales += [(f"u{number}", FORGET) for number in range(100)]
    sold = [item for _, item in sales if item >= 0]
    shop = Shop(weir, "-p", 2, "--state-backend", backend)
    at_once = shop.sell(sales)
    for exact in ("keys", "spent", "last-odd"):
        assert state_in(at_once)[exact] == truth_of(sales)[exact]
    metrics = shop.when(lambda m: state_in(m) == truth_of(sales) and m("state_keys", state="recent") == 0)
    assert metrics("records_in_total", operator="input") == len(sales)
    assert metrics("records_out_total", operator="sell") == metrics("records_in_total", operator="output") == len(sold)
    assert metrics("records_rejected_total", operator="sell") == 2
    forgotten = len(sold) - truth_of(sales)["items"]
    assert len(sold) - forgotten <= metrics("state_expired_entries_total", state="recent") <= len(sold)
    assert metrics("watermark_timestamp_seconds", operator="sell") == 4.999
    assert metrics("source_lag_seconds", operator="input") == pytest.approx(time.time() - 5, abs=60)
    assert metrics("hot_key_ratio", rank="1", key="big") == pytest.approx(2000 / len(sales), abs=0.05)
    assert metrics("large_key_bytes", rank="1", key="big") > 2000 * 8
    assert metrics("latency_seconds_count") >= 1 and metrics("busy_seconds_total", operator="sell") > 0
    assert metrics("job_odd_items_total") == sum(item % 2 for item in sold)
    assert metrics("job_open_tills") == 2
    assert metrics("job_item_number_bucket", le="10") == sum(item <= 10 for item in sold)
    assert (metrics("job_item_number_count"), metrics("job_item_number_sum")) == (len(sold), sum(sold))
    metrics = shop.when(lambda m: m("checkpoints_completed_total") >= metrics("checkpoints_completed_total") + 2)
    assert metrics("checkpoint_size_bytes") > 0 and metrics("checkpoints_failed_total") == 0
    assert (
        (metrics("rocksdb_disk_bytes") or 0) > 0 if backend == "rocksdb" else not metrics.series("rocksdb_disk_bytes")
    )
    shop.running.kill()

    shop = Shop(weir, "-p", 3, "--state-backend", backend)
    assert shop.scrape()("operator_keys") == truth_of(sales)["keys"]
    more = some_sales(1000, 2)
    metrics = shop.sell(more)
    assert metrics("operator_keys") == truth_of(sales + more)["keys"]
    if backend == "heap":
        shop.when(lambda m: state_in(m) == truth_of(sales + more))
    else:
        estimate = metrics("state_keys", state="last-odd", estimated="true")
        assert estimate == pytest.approx(truth_of(sales + more)["last-odd"], rel=0.25)
        assert metrics("rocksdb_lookups_total") > 0
        assert metrics("rocksdb_cache_hits_total") + metrics("rocksdb_cache_misses_total") > 0
        shop.when(lambda m: m("rocksdb_written_bytes_total") > 0)


def test_a_slow_operator_is_busy_and_its_source_is_backpressured(weir):
    job = weir.job("""
        #include <unistd.h>
        #include <weir/weir.h>
        WEIR_RECORD(tick, (int64, key));
        WEIR_GENERATOR(ticks, tick) { return (tick){(int64_t)index}; }
        WEIR_PROCESS(dawdle, tick, tick) { if (in->key % 100 == 0) usleep(100); }
        WEIR_JOB(job, "slow") { weir_output(weir_process(weir_key_by(weir_generate(job, ticks), "key"), dawdle)); }
    """)
    watched = Watched(weir, job, "--checkpoint-storage", "memory")
    metrics = watched.when(lambda metrics: metrics("busy_seconds_total", operator="dawdle") > 0.5)
    busy = metrics("busy_seconds_total", operator="dawdle")
    assert metrics("backpressured_seconds_total", operator="generator") == pytest.approx(busy, rel=0.5)
    assert metrics("backpressured_seconds_total", operator="dawdle") == 0


def test_a_key_is_text_in_labels_and_json(weir):
    key = '"} 1\n<b>\\\x1b'
    shop = Shop(weir)
    shown = '"} 1\\x0A<b>\\\\x1B'
    assert shop.sell([(key, 1)])("hot_key_ratio", key=shown) == 1
    operators = json.loads(shop.request("/dashboard")[1])["operators"]
    assert [top["key"] for operator in operators for top in operator.get("hottest", [])] == [shown]


def test_a_stuck_worker_and_a_look_up_that_waits_for_it_do_not_hold_metrics_up(weir):
    shop = Shop(weir)
    job_id = shop.sell([("ada", 1)]).series("info")[0][0]["id"]
    shop.send([("ada", HANG)])
    shop.when(lambda metrics: metrics("worker_stuck_seconds") > 0.5)
    answers = []
    asking = threading.Thread(target=lambda: answers.append(shop.request(f"/jobs/{job_id}/state", '{"key":["ada"]}')))
    asking.start()
    assert shop.when(lambda metrics: metrics("worker_stuck_seconds") > 1)("state_keys", state="spent") == 1
    assert not answers
    asking.join()


def test_a_restart_is_counted_and_keeps_the_history(weir):
    shop = Shop(weir, "-D", "restart-strategy.type=fixed-delay", "-D", "restart-strategy.fixed-delay.delay=500ms")
    before = json.loads(shop.request("/dashboard")[1])["history"]
    os.kill(shop.running.worker_pid(), signal.SIGKILL)
    shop.running.wait_for_message("restart")
    assert shop.request("/health")[0] == 503
    shop.when(lambda metrics: metrics("running") == 1 and metrics("restarts_total") == 1)
    after = json.loads(shop.request("/dashboard")[1])["history"]
    assert len(after) > len(before) and after[0] == before[0]


def test_restored_keys_that_stop_matching_are_reported_and_those_that_match_are_not(weir):
    shop = Shop(weir)
    shop.sell(some_sales(2000, 1))
    shop.running.stop()
    same, changed = (Shop(weir, "-s", "state", state=name) for name in ("same", "changed"))
    same.sell(some_sales(2000, 2))
    changed.sell(some_sales(2000, 2, prefix="U"))
    changed.running.wait_for_message("warning: The restored keys of 'sell' have stopped matching")
    assert changed.scrape()("finding", kind="unmatched_keys", operator="sell") == 1
    assert "warning" not in same.running.stderr


def test_an_input_that_holds_the_watermark_back_is_named(weir, tmp_path):
    for name, day in (("orders", 9), ("payments", 1)):
        (tmp_path / f"{name}.csv").write_text(f"order_id,amount,timestamp\n{name},1,2024-01-0{day}T00:00:00Z\n")
    inputs = ("--input", "orders=orders.csv", "--input", "payments=payments.csv", "--follow")
    job = Watched(weir, example("order_payments"), *inputs, "--checkpoint-dir", "state", "--output", "out")
    job.running.wait_for_message("The watermark is held back by input 'payments', which has stood at 2023-12-31T23:58")
    assert "input 'orders'" not in job.running.stderr


def test_a_metric_with_a_bad_name_stops_the_job(weir):
    job = weir.job("""
        #include <weir/weir.h>
        WEIR_RECORD(line, (string, text));
        WEIR_COUNTER(lines, "all lines", "Lines.");
        WEIR_PROCESS(pass, line, line) { weir_counter_add(ctx, lines, 1); }
        WEIR_JOB(job, "lines") { weir_output(weir_process(weir_input(job, line), pass)); }
    """)
    assert "metric 'all lines' needs a name of" in weir.run(job, stdin="text\na\n", status=2).stderr


def test_a_json_log_has_one_object_for_each_message(weir):
    stdin = 'user_id,amount,timestamp\n"a""\x1b",lots,2024-01-01T00:00:00Z\n'
    log = weir.run(example("user_totals"), "--log-format", "json", stdin=stdin, status=3).stderr
    errors = [entry for entry in map(json.loads, log.splitlines()) if entry["level"] == "error"]
    assert len(errors) == 1 and "lots" in errors[0]["message"] and errors[0]["time"].endswith("Z")
