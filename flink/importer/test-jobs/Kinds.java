package jobs;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.*;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.util.Collector;

/** Fills every kind of state that can be imported. Takes DONE_FILE BACKEND COMPRESSED COUNT. */
public final class Kinds {
    private static final MapStateDescriptor<String, Long> RULES = new MapStateDescriptor<>("rules", Types.STRING, Types.LONG);

    public enum Tier { BASIC, GOLD }

    public static class Place {
        public String country;
        public int shop;

        static Place of(long number) {
            Place place = new Place();
            place.country = number % 2 == 0 ? "FR" : "DE";
            place.shop = (int) (number % 10);
            return place;
        }

        @Override public boolean equals(Object other) {
            return other instanceof Place && shop == ((Place) other).shop && country.equals(((Place) other).country);
        }

        @Override public int hashCode() {
            return 1009 * shop - country.hashCode();
        }
    }

    public static class Profile {
        public String userName;
        public BigDecimal balance;
        public Tier tier;
        public Instant seenAt;
        public Place home;
        public String note;
        public byte[] token;
        public boolean active;
        public float score;
        public short level;
        public char grade;

        static Profile of(long number) {
            Profile profile = new Profile();
            profile.userName = "\"Zo\u00eb\"\n" + number;
            profile.balance = BigDecimal.valueOf(-number, 2);
            profile.tier = Tier.values()[(int) (number % 2)];
            profile.seenAt = Instant.ofEpochMilli(number);
            profile.home = Place.of(number);
            profile.note = number % 2 == 0 ? null : "";
            profile.token = new byte[] {0, -1};
            profile.active = number % 2 == 0;
            profile.score = 0.5f;
            profile.level = (short) -number;
            profile.grade = 'A';
            return profile;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Configuration configuration = new Configuration();
        configuration.setString("state.backend.type", arguments[1]);
        configuration.setString("execution.checkpointing.snapshot-compression", arguments[2]);
        configuration.setString("execution.checkpointing.data-inline-threshold", "1kb");
        configuration.setString("execution.checkpointing.dir", "file://" + arguments[0] + "-checkpoints");
        configuration.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
        configuration.setString("execution.checkpointing.incremental", "true");
        configuration.setString("execution.checkpointing.interval", "1d");
        var env = StreamExecutionEnvironment.getExecutionEnvironment(configuration).setParallelism(2);
        var numbers = env.addSource(new Numbers(Long.parseLong(arguments[3]), arguments[0]));

        Numbers.keyed(numbers, Types.STRING, n -> "\ud83d\ude00" + n % 40, (n, state, timers) -> fill(n, state, null)).uid("kinds");
        var hour = StateTtlConfig.newBuilder(Duration.ofHours(1)).build();
        Numbers.keyed(numbers, Types.LONG, n -> n % 40, (n, state, timers) -> fill(n, state, hour)).uid("expiring");
        Numbers.keyed(numbers, Types.POJO(Place.class), Place::of, (n, state, timers) -> {
            timers.registerEventTimeTimer(n % 30);
            timers.registerProcessingTimeTimer(4_000_000_000_000L + n % 10);
        }).uid("timers").setMaxParallelism(256);
        Numbers.keyed(numbers, Types.<Tuple2<Integer, String>>TUPLE(Types.INT, Types.STRING), n -> Tuple2.of(1, "all"),
                (n, state, timers) -> state.getListState(new ListStateDescriptor<>("numbers", Types.LONG)).add(n)).uid("long-list");
        var few = numbers.filter(n -> n < 6);
        few.connect(few.broadcast(RULES)).process(new Instances()).uid("instances");
        env.execute();
    }

    private static void fill(long n, RuntimeContext state, StateTtlConfig ttl) throws Exception {
        var profile = new ValueStateDescriptor<>("profile", Types.POJO(Profile.class));
        var history = new ListStateDescriptor<>("history", Types.LONG);
        var cart = new MapStateDescriptor<>("cart", Types.STRING, Types.STRING);
        var largest = new ReducingStateDescriptor<Double>("largest", Math::max, Types.DOUBLE);
        var average = new AggregatingStateDescriptor<>("average", new Average(), Types.TUPLE(Types.LONG, Types.LONG));
        if (ttl != null) Arrays.asList(profile, history, cart, largest, average).forEach(one -> one.enableTimeToLive(ttl));
        state.getState(profile).update(Profile.of(n));
        state.getListState(history).add(Long.MAX_VALUE - n);
        state.getMapState(cart).put("item" + n % 3, n % 3 == 0 && ttl == null ? null : "x" + n);
        state.getReducingState(largest).add(n / 10.0);
        state.getAggregatingState(average).add(n);
    }

    private static final class Average implements AggregateFunction<Long, Tuple2<Long, Long>, Long> {
        @Override public Tuple2<Long, Long> createAccumulator() { return Tuple2.of(0L, 0L); }

        @Override public Tuple2<Long, Long> add(Long n, Tuple2<Long, Long> tally) { return merge(Tuple2.of(n, 1L), tally); }

        @Override public Long getResult(Tuple2<Long, Long> tally) { return tally.f0 / tally.f1; }

        @Override public Tuple2<Long, Long> merge(Tuple2<Long, Long> a, Tuple2<Long, Long> b) { return Tuple2.of(a.f0 + b.f0, a.f1 + b.f1); }
    }

    private static final class Instances extends BroadcastProcessFunction<Long, Long, Long> implements CheckpointedFunction {
        private transient ListState<Long> split;
        private transient ListState<String> union;

        @Override public void initializeState(FunctionInitializationContext context) throws Exception {
            split = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("work", Types.LONG));
            union = context.getOperatorStateStore().getUnionListState(new ListStateDescriptor<>("seen", Types.STRING));
        }

        @Override public void snapshotState(FunctionSnapshotContext context) {}

        @Override public void processElement(Long n, ReadOnlyContext context, Collector<Long> out) throws Exception {
            split.add(n);
            union.add("n" + n);
        }

        @Override public void processBroadcastElement(Long n, Context context, Collector<Long> out) throws Exception {
            context.getBroadcastState(RULES).put("rule" + n, n);
        }
    }
}
