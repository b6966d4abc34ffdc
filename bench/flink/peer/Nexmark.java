package peer;

import static peer.NexmarkEvent.AUCTION;
import static peer.NexmarkEvent.BID;
import static peer.NexmarkEvent.PERSON;

import java.time.Duration;
import java.util.Set;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.*;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.*;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Nexmark queries 3, 5, 7, 8 and 11. Each drops the fields that it does not need before its exchange. */
final class Nexmark {
    private static final Duration TEN_SECONDS = Duration.ofSeconds(10), TWO_SECONDS = Duration.ofSeconds(2);
    private static final Set<String> LOCAL_STATES = Set.of("OR", "ID", "CA");

    private Nexmark() {}

    /** Three numbers; each query says what they are. */
    public static class Row {
        public long a, b, c;

        public Row() {}

        Row(long a, long b, long c) {
            this.a = a;
            this.b = b;
            this.c = c;
        }

        long digest() {
            return Workload.digest(a, b, c);
        }
    }

    /** Who sells in category 10 in three states: (tags of name, city and state added up, seller, auction). */
    static DataStream<Row> query3(DataStream<NexmarkEvent> events) {
        return events.filter(e -> e.kind == PERSON ? LOCAL_STATES.contains(e.state) : e.kind == AUCTION && e.value == 10)
                .keyBy(e -> e.person, Types.LONG)
                .process(new JoinSellers());
    }

    /** The auction with most bids in the last 10 s, every 2 s: (auction, bids, end). The lowest id wins a tie. */
    static DataStream<Row> query5(DataStream<NexmarkEvent> events) {
        return bids(events).map(e -> e.auction).returns(Types.LONG)
                .keyBy(auction -> auction, Types.LONG)
                .window(SlidingEventTimeWindows.of(TEN_SECONDS, TWO_SECONDS))
                .aggregate(new Count(), new CountAndEnd())
                .keyBy(row -> row.c, Types.LONG)
                .window(TumblingEventTimeWindows.of(TWO_SECONDS))
                .reduce(Nexmark::highest);
    }

    /** The highest bid of each 10 s: (auction, price, bidder). The lowest auction, then bidder, wins a tie. */
    static DataStream<Row> query7(DataStream<NexmarkEvent> events) {
        return bids(events).map(e -> new Row(e.auction, e.value, e.person))
                .keyBy(row -> row.a % 61, Types.LONG) // A first round in shards uses every core.
                .window(TumblingEventTimeWindows.of(TEN_SECONDS))
                .reduce(Nexmark::highest)
                .windowAll(TumblingEventTimeWindows.of(TEN_SECONDS))
                .reduce(Nexmark::highest);
    }

    /** People who joined and opened an auction in the same 10 s: (person, tag of the name, end). */
    static DataStream<Row> query8(DataStream<NexmarkEvent> events) {
        return events.filter(e -> e.kind != BID)
                .keyBy(e -> e.person, Types.LONG)
                .window(TumblingEventTimeWindows.of(TEN_SECONDS))
                .aggregate(new NoteActivity(), new NewSellers());
    }

    /** Bids in each session of a bidder, with a gap of 10 s: (bidder, bids, end). */
    static DataStream<Row> query11(DataStream<NexmarkEvent> events) {
        return bids(events).map(e -> e.person).returns(Types.LONG)
                .keyBy(bidder -> bidder, Types.LONG)
                .window(EventTimeSessionWindows.withGap(TEN_SECONDS))
                .aggregate(new Count(), new CountAndEnd());
    }

    private static DataStream<NexmarkEvent> bids(DataStream<NexmarkEvent> events) {
        return events.filter(e -> e.kind == BID);
    }

    private static Row highest(Row x, Row y) {
        if (x.b != y.b) return x.b > y.b ? x : y;
        if (x.a != y.a) return x.a < y.a ? x : y;
        return x.c <= y.c ? x : y;
    }

    private static class JoinSellers extends KeyedProcessFunction<Long, NexmarkEvent, Row> {
        private ValueState<NexmarkEvent> seller;
        private ListState<Long> waiting;

        @Override public void open(OpenContext unused) {
            seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", NexmarkEvent.class));
            waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
        }

        @Override public void processElement(NexmarkEvent event, Context ctx, Collector<Row> out) throws Exception {
            if (event.kind == PERSON) {
                seller.update(event);
                for (long auction : waiting.get()) out.collect(match(event, auction));
                waiting.clear();
                return;
            }
            NexmarkEvent person = seller.value();
            if (person == null) waiting.add(event.auction);
            else out.collect(match(person, event.auction));
        }

        private static Row match(NexmarkEvent p, long auction) {
            return new Row(Workload.tag(p.name) + Workload.tag(p.city) + Workload.tag(p.state), p.person, auction);
        }
    }

    private static class Count implements AggregateFunction<Long, Long, Long> {
        @Override public Long createAccumulator() { return 0L; }
        @Override public Long add(Long unused, Long count) { return count + 1; }
        @Override public Long getResult(Long count) { return count; }
        @Override public Long merge(Long count, Long other) { return count + other; }
    }

    private static class CountAndEnd implements WindowFunction<Long, Row, Long, TimeWindow> {
        @Override public void apply(Long key, TimeWindow window, Iterable<Long> count, Collector<Row> out) {
            out.collect(new Row(key, count.iterator().next(), window.getEnd()));
        }
    }

    public static class Activity {
        public String name;
        public boolean sold;
    }

    private static class NoteActivity implements AggregateFunction<NexmarkEvent, Activity, Activity> {
        @Override public Activity createAccumulator() { return new Activity(); }
        @Override public Activity getResult(Activity activity) { return activity; }

        @Override public Activity add(NexmarkEvent event, Activity activity) {
            if (event.kind == PERSON) activity.name = event.name;
            else activity.sold = true;
            return activity;
        }

        @Override public Activity merge(Activity activity, Activity other) {
            throw new UnsupportedOperationException("tumbling windows never merge");
        }
    }

    private static class NewSellers implements WindowFunction<Activity, Row, Long, TimeWindow> {
        @Override public void apply(Long person, TimeWindow window, Iterable<Activity> in, Collector<Row> out) {
            Activity activity = in.iterator().next();
            if (activity.name != null && activity.sold) {
                out.collect(new Row(person, Workload.tag(activity.name), window.getEnd()));
            }
        }
    }
}
