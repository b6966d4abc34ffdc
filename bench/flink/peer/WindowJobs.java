package peer;

import java.time.Duration;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.*;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Windowed sums, which give (user, sum, end of the window), and an interval join. */
final class WindowJobs {
    private WindowJobs() {}

    static DataStream<Tx> tumbling(DataStream<Tx> in) {
        return sum(in, TumblingEventTimeWindows.of(Duration.ofSeconds(2000)));
    }

    static DataStream<Tx> sliding(DataStream<Tx> in) {
        return sum(in, SlidingEventTimeWindows.of(Duration.ofMinutes(10), Duration.ofSeconds(10)));
    }

    static DataStream<Tx> session(DataStream<Tx> in) {
        return sum(in, EventTimeSessionWindows.withGap(Duration.ofSeconds(1000)));
    }

    /** An even number of cents is an order, an odd one a payment. Gives (user, both amounts, the payment's time). */
    static DataStream<Tx> intervalJoin(DataStream<Tx> in) {
        var orders = in.filter(tx -> Workload.cents(tx.amount) % 2 == 0).keyBy(tx -> tx.user, Types.STRING);
        var payments = in.filter(tx -> Workload.cents(tx.amount) % 2 == 1).keyBy(tx -> tx.user, Types.STRING);
        return orders.intervalJoin(payments).between(Duration.ZERO, Duration.ofSeconds(200)).process(new Pair());
    }

    private static DataStream<Tx> sum(DataStream<Tx> in, WindowAssigner<Object, TimeWindow> windows) {
        return in.keyBy(tx -> tx.user, Types.STRING)
                .window(windows)
                .reduce((a, b) -> new Tx(a.user, a.amount + b.amount, b.time), new StampEnd());
    }

    private static class StampEnd implements WindowFunction<Tx, Tx, String, TimeWindow> {
        @Override public void apply(String user, TimeWindow window, Iterable<Tx> sum, Collector<Tx> out) {
            out.collect(new Tx(user, sum.iterator().next().amount, window.getEnd()));
        }
    }

    private static class Pair extends ProcessJoinFunction<Tx, Tx, Tx> {
        @Override public void processElement(Tx order, Tx payment, Context ctx, Collector<Tx> out) {
            out.collect(new Tx(order.user, order.amount + payment.amount, payment.time));
        }
    }
}
