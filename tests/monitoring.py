"""A job whose metrics a test reads over HTTP, and feeds through files."""

import http.client
import json
import re

SHOP = r"""
#include <unistd.h>
#include <weir/weir.h>

WEIR_RECORD(sale, (string, user), (int64, item), (time, at));
WEIR_VALUE_STATE(spent, "spent", int64);
WEIR_VALUE_STATE(last_odd, "last-odd", int64);
WEIR_LIST_STATE(items, "items", int64);
WEIR_MAP_STATE(counts, "counts", int64, int64);
WEIR_LIST_STATE(recent, "recent", int64, .ttl = 200);

WEIR_COUNTER(odd_items, "odd_items", "Items with an odd number.");
WEIR_GAUGE(open_tills, "open_tills", "One for each instance.");
WEIR_HISTOGRAM(numbers, "item_number", "The numbers\nof items.", 1, 10);

enum { REJECT = -1, FORGET = -2, HANG = -3 };

static void open_till(weir_context *ctx) {
    weir_gauge_set(ctx, open_tills, 1);
}

WEIR_PROCESS(sell, sale, sale) {
    while (in->item == HANG) sleep(1);
    if (in->item == FORGET) {
        weir_clear_all(ctx);
        return;
    }
    weir_set(ctx, spent, weir_get(ctx, spent) + 1);
    if (in->item == REJECT) {
        weir_reject(ctx, "no such item");
        return;
    }
    if (in->item % 2 == 1) weir_set(ctx, last_odd, in->item);
    weir_list_add(ctx, items, in->item);
    weir_list_add(ctx, recent, in->item);
    weir_map_put(ctx, counts, in->item, 1);
    weir_set_event_timer(ctx, WEIR_DAYS(1) + in->item % 3);
    weir_counter_add(ctx, odd_items, (double)(in->item % 2));
    weir_histogram_observe(ctx, numbers, (double)in->item);
    weir_emit(out, *in);
}

WEIR_ON_TIMER(close_day, sale) {
}

WEIR_JOB(job, "shop") {
    weir_keyed *by_user = weir_key_by(weir_input(job, sale, .event_time = {"at"}), "user");
    weir_output(weir_process(by_user, sell, .uid = "sell", .state = {spent, last_odd, items, counts, recent},
                             .open = open_till, .on_event_time = close_day));
}
"""
REJECT, FORGET, HANG = -1, -2, -3


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                name, labels, value = re.fullmatch(r"weir_(\w+)(?:\{(.*)\})? (\S+)", line).groups()
                pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels or "")
                self.samples.append((name, {key: json.loads(text, strict=False) for key, text in pairs}, float(value)))

    def series(self, metric, **wanted):
        return [(labels, value) for name, labels, value in self.samples if name == metric and labels | wanted == labels]

    def __call__(self, metric, **wanted):
        """The value of the one series that has these labels, or None."""
        found = self.series(metric, **wanted)
        assert len(found) <= 1, found
        return found[0][1] if found else None


class Watched:
    def __init__(self, weir, job, *options):
        self.running = weir.start(job, "--listen", "127.0.0.1:0", *options)
        pattern = r"listens on http://([\d.:]+)"
        self.address = self.running.wait_until(lambda: re.search(pattern, self.running.stderr), "an address")[1]
        self.running.wait_until(lambda: self.request("/health")[0] == 200, "good health")

    def request(self, path, body=None, timeout=30):
        connection = http.client.HTTPConnection(self.address, timeout=timeout)
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def scrape(self, **options):
        status, text = self.request("/metrics", **options)
        assert status == 200
        return Metrics(text)

    def when(self, condition, what="the figures"):
        """The first metrics that meet the condition."""
        return self.running.wait_until(lambda: condition(metrics := self.scrape()) and metrics, what)


class Shop(Watched):
    def __init__(self, weir, *options, state="state"):
        self.input = weir.directory / f"{state}-in"
        self.input.mkdir(exist_ok=True)
        options += ("--input", self.input, "--follow", "--output", f"{state}-out", "--rejects", f"{state}-rejects.csv")
        super().__init__(weir, weir.job(SHOP), "--checkpoint-dir", state, "--checkpoint-interval", "100ms", *options)

    def send(self, sales):
        rows = "".join('"{}",{},1970-01-01T00:00:05Z\n'.format(user.replace('"', '""'), item) for user, item in sales)
        draft = self.input.parent / "draft"
        draft.write_text("user,item,at\n" + rows)
        draft.rename(self.input / f"{len(list(self.input.iterdir())):03}.csv")

    def sell(self, sales):
        """The metrics once the job has processed them."""
        expected = self.scrape()("records_in_total", operator="sell") + len(sales)
        self.send(sales)
        return self.when(lambda metrics: metrics("records_in_total", operator="sell") == expected, "the sales")
