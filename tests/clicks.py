"""A long-running job that tests control from outside: it counts the clicks in the files that arrive."""

import json
import re

from driver import committed

JOB = """
#include <weir/weir.h>

WEIR_RECORD(click, (string, user), (time, at));
WEIR_RECORD(tally, (string, user), (int64, count));
WEIR_VALUE_STATE(clicks, "clicks", int64);

WEIR_PROCESS(count, click, tally) {
    weir_set(ctx, clicks, weir_get(ctx, clicks) + 1);
    weir_set_event_timer(ctx, WEIR_DAYS(1));
    weir_emit(out, (tally){in->user, weir_get(ctx, clicks)});
}

WEIR_ON_TIMER(close_day, tally) {
    weir_emit(out, (tally){weir_text("day"), weir_get(ctx, clicks)});
}

WEIR_JOB(job, "clicks") {
    weir_keyed *by_user = weir_key_by(weir_input(job, click, .event_time = {"at"}), "user");
    weir_output(weir_process(by_user, count, .uid = "count", .state = {clicks}, .on_event_time = close_day));
}
"""


class Clicks:
    """Checkpoints are an hour apart, so output shows only when a test causes a commit."""

    def __init__(self, weir, name="job"):
        self.weir = weir
        self.home = weir.directory / name
        (self.home / "in").mkdir(parents=True)
        self.command = [weir.job(JOB), "--follow", "--checkpoint-interval", "1h", "--input", self.home / "in"]
        self.command += ["--output", self.home / "out", "--checkpoint-dir", self.home / "state"]

    def start(self, *options, env=None):
        self.running = self.weir.start(*self.command, *options, env=env)
        self.running.wait_until(lambda: self.overview().get("state") == "RUNNING", "the job to run")
        self.id = self.overview()["jid"]
        listening = re.search(r"listens on http://(\S+)", self.running.stderr)
        self.address = listening and listening[1]
        return self

    def overview(self):
        jobs = (json.loads(line)["jobs"][0] for line in self.weir.command("list", "--json").stdout.splitlines())
        return next((job for job in jobs if job["weir"]["pid"] == self.running.process.pid), {})

    def add(self, *users):
        (self.home / "draft").write_text("user,at\n" + "".join(f"{user},1970-01-01T00:00:01Z\n" for user in users))
        (self.home / "draft").rename(self.home / f"in/{len(list((self.home / 'in').iterdir())):03}.csv")

    def click(self, *users):
        """Returns once the job has counted them."""
        expected = self.overview()["weir"]["records_written"] + len(users)
        self.add(*users)
        self.running.wait_until(lambda: self.overview()["weir"]["records_written"] == expected, "the clicks")

    def committed(self):
        return [f"{row['user']}={row['count']}" for row in committed(self.home / "out")]

    def count_from(self, savepoint, user):
        """What a new job that starts from `savepoint` makes of one more click."""
        stdin = f"user,at\n{user},1970-01-01T00:00:01Z\n"
        return int(self.weir.run(self.command[0], "-s", savepoint, stdin=stdin).rows[0]["count"])
