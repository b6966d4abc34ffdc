"""The options that settle how a file is read, and output that other programs read back."""

import csv
import io
import json
import random

import pytest
from driver import committed, example

TOTALS = example("user_totals")
EXPECTED = [{"user_id": "Zoë", "total": "1234", "last_time": "1706745600000"}]
COPY = """
#include <weir/weir.h>
WEIR_RECORD(pair, (string, a), (string, b));
WEIR_JOB(job, "copy") { weir_output(weir_input(job, pair)); }
"""


@pytest.mark.parametrize(
    ("text", "encoding", "option"),
    [
        ("who,amount,timestamp\nZoë,1234,2024-02-01\n", "utf-8", ["--column", "user_id=who"]),
        ("user_id~amount~timestamp\nZoë~1234~2024-02-01\n", "utf-8", ["--delimiter", "~"]),
        ("user_id;amount;timestamp\nZoë;1.234;2024-02-01\n", "utf-8", ["--decimal-mark", "comma"]),
        ("user_id,amount,timestamp\nZoë,1234,01/02/2024\n", "utf-8", ["--date-order", "dmy"]),
        ("user_id,amount,timestamp\nZoë,1234,1706745600\n", "utf-8", ["--epoch-unit", "s"]),
        ("user_id,amount,timestamp\nZoë,1234,2024-02-01\n", "cp1252", ["--encoding", "windows-1252"]),
        ("user_id\tamount\ttimestamp\r\nZoë\t1234\t2024-02-01\r\n", "utf-16", ["--encoding", "utf-16"]),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(weir, text, encoding, option):
    (weir.directory / "in.csv").write_bytes(text.encode(encoding))
    message = weir.run(TOTALS, "--input", "in.csv", status=3).stderr
    assert "in.csv" in message
    assert option[0] in message
    assert weir.run(TOTALS, "--input", "in.csv", *option).rows == EXPECTED


def test_a_time_with_no_zone_goes_by_the_option_and_not_by_the_machine(weir):
    text = "user_id,amount,timestamp\nZoë,1234,2024-02-01 {}\n"
    assert weir.run(TOTALS, stdin=text.format("00:00"), env={"TZ": "Asia/Tokyo"}).rows == EXPECTED
    assert weir.run(TOTALS, "--time-zone", "Asia/Tokyo", stdin=text.format("09:00")).rows == EXPECTED


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_awkward_text_agrees_with_pythons_readers(weir, quoting):
    pick = random.Random(7)
    parts = ["x", "007", ",", '"', "\n", "\r\n", " ", "\t", "\\", "é", "😀", "\x00", "a longer run of plain text"]
    rows = [{name: f"<{''.join(pick.choices(parts, k=pick.randrange(6)))}>" for name in "ab"} for _ in range(30000)]
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, "ab", quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    (weir.directory / "in.csv").write_bytes(text.getvalue().encode())
    (weir.directory / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    for source, target in [("in.csv", "out.jsonl"), ("in.jsonl", "out.csv")]:
        weir.run(weir.job(COPY), "--input", source, "--output", target, "-p", 3)
        assert committed(weir.directory / target) == rows


def test_rejects_keep_their_lines_and_text_across_chunks(weir):
    lines = ["Payments", "user_id,amount,timestamp"]
    for i in range(30000):
        lines += [f"u{i},n/a,1"] if i % 7 == 0 else ['"two', 'lines",1,1', ""] if i % 5 == 0 else [f"u{i},1,1"]
    (weir.directory / "in.csv").write_text("\n".join(lines))
    weir.run(TOTALS, "--input", "in.csv", "--rejects", "rejects.jsonl", "-p", 2)
    found = [(each["place"], each["record"]) for each in committed(weir.directory / "rejects.jsonl")]
    assert sorted(found) == sorted((f"in.csv:{n}", line) for n, line in enumerate(lines, 1) if "n/a" in line)


def test_the_excel_dialect_keeps_a_formula_as_text(weir):
    result = weir.run(weir.job(COPY), "--dialect", "excel", stdin="a,b\n=1+1,ok\n")
    assert result.stdout == '\ufeffa,b\r\n"\'=1+1","ok"\r\n'
