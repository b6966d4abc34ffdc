"""`weir new` and `weir test`."""

import pytest

ORDERS = """Order No,Customer ID,Placed,Quantity,Unit Price,Gift,Zip
1,17,2024-05-01 10:00,2,1.50,true,01234
2,,2024-05-01 10:01,1,9.00,false,99999
3,17,2024-05-01 10:02,,2.25,false,01234
"""


def totals(weir, *options):
    return [tuple(row.values()) for row in weir.run("job.c", "--input", "in.csv", *options).rows]


def test_the_job_reads_the_file_and_its_test_passes_until_the_job_is_broken(weir, tmp_path):
    (tmp_path / "in.csv").write_text(ORDERS)
    assert "weir run job.c --input 'in.csv'" in weir.command("new", "--from", "in.csv").stderr
    job = (tmp_path / "job.c").read_text()
    for field in "(time, placed", "(optional(int64), quantity", "(decimal, unit_price", "(bool, gift", "(string, zip":
        assert field in job
    assert totals(weir) == [("17", "1", "1.50"), ("unknown", "1", "9.00"), ("17", "2", "3.75")]

    assert weir.command("test", "job_test.c").stderr == "weir: job_test.c passed\n"
    (tmp_path / "job.c").write_text(job.replace("+ 1", "+ 2"))
    assert "last.count == 2" in weir.command("test", "job_test.c", status=1).stderr


@pytest.mark.parametrize(
    ("saved", "options"),
    [
        (b"\xef\xbb\xbf" + ORDERS.replace("\n", "\r\n").encode(), []),
        (("Orders in May;;;;;;\n\n" + ORDERS.replace(",", ";").replace(".", ",")).encode(), []),
        (ORDERS.replace(",", "\t").replace("\n", "\r").encode("utf-16"), ["--encoding", "utf-16"]),
    ],
    ids=["windows", "title-and-decimal-commas", "utf-16"],
)
def test_a_file_as_people_save_it_gives_the_same_job(weir, tmp_path, saved, options):
    (tmp_path / "clean.csv").write_text(ORDERS)
    (tmp_path / "saved.csv").write_bytes(saved)
    (tmp_path / "clean").mkdir()
    weir.command("new", "clean/job.c", "--from", "clean.csv")
    weir.command("new", "--from", "saved.csv", *options)
    assert (tmp_path / "job.c").read_text() == (tmp_path / "clean/job.c").read_text()


def test_a_dirty_amount_is_named_rather_than_making_the_job_sum_another_column(weir, tmp_path):
    (tmp_path / "in.csv").write_text(ORDERS.replace("9.00", "n/a"))
    assert "not all of 'Unit Price' is numbers" in weir.command("new", "--from", "in.csv").stderr
    assert "in.csv:3" in weir.run("job.c", "--input", "in.csv", status=3).stderr


def test_any_header_stays_text(weir, tmp_path):
    headers = ["count", "int", '"a ""b"" \\ */\n??/ %s"', "名前", "2nd", "A b", "a_b", "twice", "twice", "", "linux"]
    headers += [f"c{i}" for i in range(70)] + ["Net"]
    cells = ["k"] + ["x"] * (len(headers) - 2)
    (tmp_path / "in.csv").write_text("".join(",".join(row) + "\n" for row in (headers, [*cells, "2"], [*cells, ""])))
    assert "64 of the" in weir.command("new", "--from", "in.csv", "--key", "count", "--sum", "net").stderr
    assert totals(weir) == [("k", "1", "2"), ("k", "2", "2")]


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        ("ada,1.50\nbob,2\n", [], 3, "add a header"),
        ('{"user": "ada"}\n', [], 3, "this is JSON"),
        ("", [], 3, "in.csv: the file is empty"),
        (ORDERS, ["--key", "Customer"], 2, "the nearest is 'Customer ID'"),
        (ORDERS, ["--sum", "Placed"], 2, "cannot be summed"),
    ],
    ids=range(5),
)
def test_no_job_is_written_for_what_cannot_be_read(weir, tmp_path, text, options, status, message):
    (tmp_path / "in.csv").write_text(text)
    assert message in weir.command("new", "--from", "in.csv", *options, status=status).stderr
    assert list(tmp_path.glob("*.c")) == []


def test_no_file_is_replaced(weir, tmp_path):
    (tmp_path / "job_test.c").write_text("mine")
    assert "another name" in weir.command("new", status=3).stderr
    assert [path.read_text() for path in tmp_path.glob("*.c")] == ["mine"]
