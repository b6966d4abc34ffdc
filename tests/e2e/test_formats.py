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


HEAD = "user_id\tamount\ttimestamp\n"
NIGHTLY = ("--input", "in.tsv", "--output", "out", "--checkpoint-dir", "state")


def append_amounts(weir, *amounts):
    path = weir.directory / "in.tsv"
    with path.open("a") as file:
        file.write("" if file.tell() else HEAD)
        file.writelines(f"ada\t{amount}\t2024-02-01\n" for amount in amounts)


@pytest.mark.parametrize(("first", "last"), [("1.234", "2,5"), ("2,5", "1.234"), ("1.234", "1.234.567")])
@pytest.mark.parametrize("options", [[], ["--rejects", "bad.jsonl", "-p", 2]])
def test_a_guessed_point_and_a_decimal_comma_stop_the_job_however_far_apart(weir, first, last, options):
    append_amounts(weir, *[1] * 200, first, *[1] * 30000, last)
    assert "--decimal-mark" in weir.run(TOTALS, "--input", "in.tsv", "--output", "out", *options, status=3).stderr
    assert committed(weir.directory / "out") == []


def test_numbers_with_one_reading_may_differ_in_their_marks(weir):
    append_amounts(weir, *[0] * 200, "0.125", "1000.125", "2.5", "2,5")
    assert weir.run(TOTALS, "--input", "in.tsv").rows[-1]["total"] == "1005.250"


def test_a_guessed_point_is_remembered_from_run_to_run(weir):
    append_amounts(weir, "1.234")
    weir.run(TOTALS, *NIGHTLY)
    append_amounts(weir, "2,5")
    assert "--decimal-mark" in weir.run(TOTALS, *NIGHTLY, status=3).stderr
    assert "--fresh" in weir.run(TOTALS, *NIGHTLY, "--decimal-mark", "comma", status=3).stderr
    weir.run(TOTALS, *NIGHTLY, "--decimal-mark", "comma", "--fresh")
    assert committed(weir.directory / "out")[-1]["total"] == "1236.5"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["--decimal-mark", "comma"], ["--decimal-mark", "point"]),
        (["--date-order", "dmy"], ["--date-order", "mdy"]),
        (["--epoch-unit", "s"], []),
        ([], ["--time-zone", "Asia/Tokyo"]),
        (["--encoding", "windows-1252"], []),
    ],
)
def test_a_resume_that_would_read_in_another_way_is_refused_until_it_is_accepted(weir, before, after):
    append_amounts(weir, 1)
    weir.run(TOTALS, *NIGHTLY, *before)
    append_amounts(weir, 2)
    refusal = weir.run(TOTALS, *NIGHTLY, *after, status=3).stderr
    assert " ".join(before or after) in refusal and "--accept-format-change" in refusal
    weir.run(TOTALS, *NIGHTLY, *after, "--accept-format-change")
    append_amounts(weir, 4)
    weir.run(TOTALS, *NIGHTLY, *after)
    assert [row["total"] for row in committed(weir.directory / "out")] == ["1", "3", "7"]


def test_an_option_that_changes_no_earlier_value_may_be_added(weir):
    append_amounts(weir, "1.5")
    weir.run(TOTALS, *NIGHTLY)
    append_amounts(weir, "1,234")
    weir.run(TOTALS, *NIGHTLY, "--decimal-mark", "point", "--date-order", "dmy", "--encoding", "UTF8")
    assert committed(weir.directory / "out")[-1]["total"] == "1235.5"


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
