"""Input for examples/user_totals.c, and the output that it must give."""

import random
from collections import defaultdict
from decimal import Decimal

from driver import committed, example

JOB = example("user_totals")
HEADER = "user_id,amount,timestamp\n"


def lines(first, count, users=7):
    """Records that differ from all others by their timestamp."""
    amounts = random.Random(first)
    return "".join(
        f"u{amounts.randrange(users)},{amounts.randrange(-500, 9999) / 100:.2f},{1_700_000_000_000 + number}\n"
        for number in range(first, first + count)
    )


def expected(text):
    """Each user's totals and times after each of these records, in order."""
    users = defaultdict(list)
    for user, amount, timestamp in (line.split(",") for line in text.splitlines()):
        total, last = users[user][-1] if users[user] else (0, 0)
        users[user].append((total + Decimal(amount), max(last, int(timestamp))))
    return dict(users)


def by_user(rows):
    users = defaultdict(list)
    for row in rows:
        users[row["user_id"]].append((Decimal(str(row["total"])), int(row["last_time"])))
    return dict(users)


def written(*outputs):
    return by_user(row for output in outputs for row in committed(output))
