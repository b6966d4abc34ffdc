package peer;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.*;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** One process function for each kind of state. Each has a twin in bench/jobs/. */
final class StateJobs {
    private StateJobs() {}

    abstract static class ByUser extends KeyedProcessFunction<String, Tx, Tx> {}

    static class Totals extends ByUser {
        private ValueState<Double> total;
        private ValueState<Long> lastTime;

        @Override public void open(OpenContext unused) {
            total = getRuntimeContext().getState(new ValueStateDescriptor<>("total-amount", Types.DOUBLE));
            lastTime = getRuntimeContext().getState(new ValueStateDescriptor<>("last-tx-time", Types.LONG));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            Double before = total.value();
            double sum = (before == null ? 0 : before) + tx.amount;
            total.update(sum);
            Long last = lastTime.value();
            if (last == null || tx.time > last) lastTime.update(last = tx.time);
            out.collect(new Tx(tx.user, sum, last));
        }
    }

    static class Dedup extends ByUser {
        private MapState<Long, Boolean> seen;

        @Override public void open(OpenContext unused) {
            var descriptor = new MapStateDescriptor<>("seen", Types.LONG, Types.BOOLEAN);
            descriptor.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofHours(1)).build());
            seen = getRuntimeContext().getMapState(descriptor);
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            long item = (long) tx.amount % 16;
            if (seen.contains(item)) return;
            seen.put(item, true);
            out.collect(tx);
        }
    }

    static class Inactivity extends ByUser {
        private static final long SILENCE_MS = 1_000_000;
        private ValueState<Long> due;

        @Override public void open(OpenContext unused) {
            due = getRuntimeContext().getState(new ValueStateDescriptor<>("due", Types.LONG));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            Long old = due.value();
            if (old != null) {
                ctx.timerService().deleteEventTimeTimer(old);
                // The record overtook the watermark that would have fired this timer.
                if (old <= tx.time) out.collect(new Tx(tx.user, 0, old));
            }
            due.update(tx.time + SILENCE_MS);
            ctx.timerService().registerEventTimeTimer(tx.time + SILENCE_MS);
        }

        @Override public void onTimer(long time, OnTimerContext ctx, Collector<Tx> out) {
            due.clear();
            out.collect(new Tx(ctx.getCurrentKey(), 0, time));
        }
    }

    static class LastTen extends ByUser {
        private ListState<Double> amounts;

        @Override public void open(OpenContext unused) {
            amounts = getRuntimeContext().getListState(new ListStateDescriptor<>("amounts", Types.DOUBLE));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            amounts.add(tx.amount);
            List<Double> kept = new ArrayList<>(11);
            amounts.get().forEach(kept::add);
            if (kept.size() > 10) {
                kept.remove(0);
                amounts.update(kept);
            }
            double sum = 0;
            for (double amount : kept) sum += amount;
            out.collect(new Tx(tx.user, sum, tx.time));
        }
    }

    static class Maximum extends ByUser {
        private ReducingState<Double> highest;

        @Override public void open(OpenContext unused) {
            highest = getRuntimeContext()
                    .getReducingState(new ReducingStateDescriptor<>("highest", Math::max, Types.DOUBLE));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            highest.add(tx.amount);
            out.collect(new Tx(tx.user, highest.get(), tx.time));
        }
    }

    public static class Sum {
        public double total;
        public long count;
    }

    static class Mean implements AggregateFunction<Double, Sum, Double> {
        @Override public Sum createAccumulator() { return new Sum(); }
        @Override public Double getResult(Sum sum) { return sum.total / sum.count; }

        @Override public Sum add(Double amount, Sum sum) {
            sum.total += amount;
            sum.count++;
            return sum;
        }

        @Override public Sum merge(Sum sum, Sum other) {
            sum.total += other.total;
            sum.count += other.count;
            return sum;
        }
    }

    static class Average extends ByUser {
        private AggregatingState<Double, Double> mean;

        @Override public void open(OpenContext unused) {
            mean = getRuntimeContext()
                    .getAggregatingState(new AggregatingStateDescriptor<>("mean", new Mean(), Types.POJO(Sum.class)));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tx> out) throws Exception {
            mean.add(tx.amount);
            out.collect(new Tx(tx.user, mean.get(), tx.time));
        }
    }

    /** The second keyed step of the job with two: how often totals have landed on each whole amount. */
    static class CountByBand extends KeyedProcessFunction<Long, Tx, Tuple2<Long, Long>> {
        private ValueState<Long> visits;

        @Override public void open(OpenContext unused) {
            visits = getRuntimeContext().getState(new ValueStateDescriptor<>("visits", Types.LONG));
        }

        @Override public void processElement(Tx tx, Context ctx, Collector<Tuple2<Long, Long>> out) throws Exception {
            Long before = visits.value();
            long count = before == null ? 1 : before + 1;
            visits.update(count);
            out.collect(Tuple2.of(ctx.getCurrentKey(), count));
        }
    }
}
