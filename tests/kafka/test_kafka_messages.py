import json

import pytest

from driver import example
from kafka_broker import PASSWORD, USER


def copying(weir, fields):
    return weir.job(f"""
        #include <weir/weir.h>
        WEIR_RECORD(payment, (decimal, amount));
        WEIR_RECORD(message, {fields});
        WEIR_JOB(job, "copy") {{ weir_output(weir_input(job, message)); }}
    """)


PARTS = """(string, user, .column = "kafka:key"), (optional(payment), body, .column = "kafka:value"),
    (optional(int64), trace, .column = "kafka:header:trace"), (int64, at, .column = "kafka:timestamp"),
    (int32, partition, .column = "kafka:partition"), (int64, offset, .column = "kafka:offset")"""


def test_every_part_of_a_message_is_read_and_written_and_a_tombstone_is_absent(weir, broker, topic):
    source, sink = topic(), topic()
    broker.produce(source, ['ada|{"amount": 1.50}'], "-p", 2, "-H", "other=x", "-H", "trace=41")
    broker.produce(source, ["ada|"], "-p", 2)
    sent = broker.messages(source)
    reading = ["--input", f"kafka://{broker.address}/{source}?stop=end"]

    printed = weir.run(copying(weir, PARTS), *reading, "--output-format", "jsonl").stdout
    assert [json.loads(line) for line in printed.splitlines()] == [
        {"user": "ada", "body": {"amount": 1.5}, "trace": 41, "at": sent[0]["ts"], "partition": 2, "offset": 0},
        {"user": "ada", "body": None, "trace": None, "at": sent[1]["ts"], "partition": 2, "offset": 1},
    ]

    output = f"kafka://{broker.address}/{sink}?key=user&value=body&timestamp=at&header.id=trace"
    weir.run(copying(weir, PARTS), *reading, "--output", output, "--checkpoint-dir", "checkpoints")
    assert [(m["key"], m["payload"], m["ts"], m.get("headers")) for m in broker.messages(sink)] == [
        ("ada", '{"amount":1.50}', sent[0]["ts"], ["id", "41"]),
        ("ada", None, sent[1]["ts"], None),
    ]


def test_csv_values_with_the_key_as_a_column(weir, broker, topic):
    source, sink = topic(), topic()
    broker.produce(source, ["a,b|2.50,1714564800000"])
    reading = ["--input", f"kafka://{broker.address}/{source}?stop=end&format=csv", "--column", "user_id=kafka:key"]
    weir.run(example("user_totals"), *reading, "--output", f"kafka://{broker.address}/{sink}?format=csv")
    assert [(m["key"], m["payload"]) for m in broker.messages(sink)] == [("a,b", '"a,b",2.50,1714564800000')]


def test_raw_values_pass_unchanged_and_in_order(weir, broker, topic):
    source, sink = topic(), topic()
    values = [f"{{not json, {'é' * size}" for size in (0, 60, 9000, 1)]
    broker.produce(source, [f"|{value}" for value in values], "-p", 0)
    weir.run(
        copying(weir, '(bytes, data, .column = "kafka:value")'),
        *("--input", f"kafka://{broker.address}/{source}?stop=end&format=raw"),
        *("--output", f"kafka://{broker.address}/{sink}?format=raw&value=data"),
    )
    assert [message["payload"] for message in broker.messages(sink)] == values


def test_keys_land_where_javas_client_puts_them(weir, broker, topic):
    by_java, by_weir = topic(), topic()
    lines = "".join(f"{key}|{{}}\n" for key in ["", "é", *(f"user-{i}" * (1 + i % 4) for i in range(200))])
    options = ["--topic", by_java, "--property", "parse.key=true", "--property", "key.separator=|"]
    broker.tool("ConsoleProducer", *options, stdin=lines.encode())
    weir.run(
        copying(weir, '(string, user, .column = "kafka:key")'),
        *("--input", f"kafka://{broker.address}/{by_java}?stop=end"),
        *("--output", f"kafka://{broker.address}/{by_weir}?key=user"),
    )
    expected, actual = ({m["key"]: m["partition"] for m in broker.messages(name)} for name in (by_java, by_weir))
    assert len(expected) == 202 and actual == expected


def test_a_bad_message_is_named_or_goes_to_a_topic_of_rejects(ledger, broker, topic):
    ledger.send(20, "-p", 1)
    too_large = json.dumps({"user_id": "x" * 2000, "amount": 1, "timestamp": 1714564800000})
    broker.produce(ledger.source, ['u1|{"amount": \udcff', "u1|", f"u1|{too_large}"], "-p", 1)
    assert f"'{ledger.source}', partition 1, offset 20" in ledger.run(status=3).stderr
    rejects = topic()
    for _ in range(2):
        ledger.run("--rejects", f"kafka://{broker.address}/{rejects}", "-D", "kafka.for.output.message.max.bytes=2000")
    ledger.assert_each_once()
    malformed, tombstone, large = broker.values(rejects)
    assert malformed["place"].endswith("offset 20") and malformed["record"] == '{"amount": \\xFF'
    assert "tombstone" in tombstone["cause"] and "kafka.message.max.bytes" in large["cause"]


def test_tls_and_sasl_pass_through_and_the_password_shows_nowhere(ledger, broker, tmp_path):
    def run(password, certificate, **keywords):
        properties = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": USER}
        properties |= {"sasl.password": password} | ({"ssl.ca.location": certificate} if certificate else {})
        (tmp_path / "config.yaml").write_text("".join(f"kafka.for.output.{k}: {v}\n" for k, v in properties.items()))
        message = ledger.run("--config", "config.yaml", via=broker.address_of("secure"), **keywords).stderr
        assert PASSWORD not in message
        return message

    ledger.send(10)
    assert "certificate" in run(PASSWORD, None, status=3)
    assert "Authentication" in run(PASSWORD + "?", broker.certificate, status=3)
    run(PASSWORD, broker.certificate)
    ledger.assert_each_once()
    assert all(PASSWORD.encode() not in path.read_bytes() for path in tmp_path.glob("checkpoints/*/*"))


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("--input kafka://{broker}", "kafka://HOST:PORT/TOPIC"),
        ("--input kafka://me:hunter2@{broker}/{topic}", "kafka.sasl.password"),
        ("--input kafka://{broker}/{topic}?sasl.password=hunter2", "-D kafka.NAME=VALUE"),
        ("--input kafka://{broker}/{topic}?start=yesterday", "earliest, latest, committed"),
        ("--input kafka://{broker}/{topic}?format=raw", "FIELD=kafka:value"),
        ("--input kafka://{broker}/{topic} --column user_id=kafka:keys", "kafka:header:NAME"),
        ("--input kafka://{broker}/{topic} -D kafka.auto.offset.reset=latest", "sets kafka.auto.offset.reset itself"),
        ("--input kafka://{broker}/{topic} -D kafka.sasl.pasword=hunter2", "kafka.sasl.pasword"),
        ("--input kafka://{broker}/{topic}-absent", "there is no Kafka topic"),
        ("--output kafka://{broker}/{topic}?key=user", "nearest is 'user_id'"),
        ("--output kafka://{broker}/{topic}?guarantee=none", "exactly-once or at-least-once"),
    ],
)
def test_wrong_usage_is_explained_without_secrets(weir, broker, topic, arguments, words):
    arguments = arguments.format(broker=broker.address, topic=topic()).split()
    message = weir.run(example("user_totals"), "--checkpoint-dir", "checkpoints", *arguments, status=2).stderr
    assert words in message and "hunter2" not in message
