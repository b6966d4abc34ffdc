package peer;

import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import org.apache.flink.api.common.eventtime.SerializableTimestampAssigner;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Builds the job that the options name. */
record Jobs(StreamExecutionEnvironment env, Options options) {
    void build() {
        switch (options.text("job")) {
            case "totals" -> output(byUser(transactions(), new StateJobs.Totals()));
            case "dedup" -> output(byUser(transactions(), new StateJobs.Dedup()));
            case "timers" -> output(byUser(timedTransactions(), new StateJobs.Inactivity()));
            case "list" -> output(byUser(transactions(), new StateJobs.LastTen()));
            case "reducing" -> output(byUser(transactions(), new StateJobs.Maximum()));
            case "aggregating" -> output(byUser(transactions(), new StateJobs.Average()));
            case "two_keys" -> byUser(transactions(), new StateJobs.Totals())
                    .keyBy(tx -> (long) tx.amount, Types.LONG)
                    .process(new StateJobs.CountByBand())
                    .sinkTo(new ChecksumSink<>(visits -> Workload.digest(visits.f0, visits.f1, 0)));
            case "tumbling" -> output(WindowJobs.tumbling(timedTransactions()));
            case "sliding" -> output(WindowJobs.sliding(timedTransactions()));
            case "session" -> output(WindowJobs.session(timedTransactions()));
            case "interval_join" -> output(WindowJobs.intervalJoin(timedTransactions()));
            case "nexmark3" -> nexmark(Nexmark::query3);
            case "nexmark5" -> nexmark(Nexmark::query5);
            case "nexmark7" -> nexmark(Nexmark::query7);
            case "nexmark8" -> nexmark(Nexmark::query8);
            case "nexmark11" -> nexmark(Nexmark::query11);
            default -> throw new IllegalArgumentException("no job is named " + options.text("job"));
        }
    }

    private static DataStream<Tx> byUser(DataStream<Tx> in, StateJobs.ByUser function) {
        return in.keyBy(tx -> tx.user, Types.STRING).process(function).uid("by-user");
    }

    private DataStream<Tx> transactions() {
        if (options.has("input")) return TextFiles.read(env, options.text("input"));
        return generate(WatermarkStrategy.noWatermarks());
    }

    private DataStream<Tx> timedTransactions() {
        return generate(eventTime((tx, unused) -> tx.time));
    }

    private DataStream<Tx> generate(WatermarkStrategy<Tx> watermarks) {
        long keys = options.number("keys");
        var spread = Workload.Spread.valueOf(options.text("spread", "uniform").toUpperCase(Locale.ROOT));
        var source = new Generator<>(options, index -> Workload.transaction(index, keys, spread));
        return env.fromSource(source, watermarks, "transactions", Types.POJO(Tx.class));
    }

    private void nexmark(Function<DataStream<NexmarkEvent>, DataStream<Nexmark.Row>> query) {
        var source = new Generator<>(options, NexmarkEvent::make);
        WatermarkStrategy<NexmarkEvent> watermarks = eventTime((event, unused) -> event.time);
        query.apply(env.fromSource(source, watermarks, "events", Types.POJO(NexmarkEvent.class)))
                .sinkTo(new ChecksumSink<>(Nexmark.Row::digest));
    }

    /** With no slack, whether two sessions that just touch are merged would depend on when a watermark is sent. */
    private static <T> WatermarkStrategy<T> eventTime(SerializableTimestampAssigner<T> timestamp) {
        return WatermarkStrategy.<T>forBoundedOutOfOrderness(Duration.ofMillis(1)).withTimestampAssigner(timestamp);
    }

    private void output(DataStream<Tx> results) {
        if (options.has("output")) TextFiles.write(results, options.text("output"), options.text("input").endsWith(".jsonl"));
        else results.sinkTo(new ChecksumSink<>(Tx::digest));
    }
}
