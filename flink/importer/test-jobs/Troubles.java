package jobs;

import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.*;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** Fills states that an import refuses, or takes only with help. Takes DONE_FILE. */
public final class Troubles {
    /** Not a POJO, so Kryo writes it. */
    static final class Account {
        private final long cents;

        Account(long cents) {
            this.cents = cents;
        }
    }

    public static class Franchise extends Kinds.Place {
        public String owner;
    }

    public static void main(String[] arguments) throws Exception {
        var env = StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(1);
        var numbers = env.addSource(new Numbers(2, arguments[0]));
        Numbers.keyed(numbers, Types.LONG, n -> n, (n, state, timers) -> {
            put(state, "too-large", Types.LONG, 1L << 31);
            put(state, "text", Types.STRING, "12");
            put(state, "half-pair", Types.STRING, "\ud83d");
            put(state, "not-a-number", Types.DOUBLE, Double.NaN);
            put(state, "long-decimal", Types.BIG_DEC, new BigDecimal("1E+35"));
            put(state, "nanoseconds", Types.INSTANT, Instant.ofEpochSecond(1, 1));
            put(state, "nested-list", Types.LIST(Types.LONG), new ArrayList<>(List.of(n)));
            put(state, "subclass", Types.POJO(Kinds.Place.class), new Franchise());
            put(state, "null-field", Types.POJO(Kinds.Place.class), new Kinds.Place());
            put(state, "few-fields", Types.POJO(Kinds.Place.class), Kinds.Place.of(n));
            put(state, "other-kind", Types.LONG, n);
            put(state, "event-ttl", Types.LONG, n);
        }).uid("misfits");
        Numbers.keyed(numbers, Types.LONG, n -> n, (n, state, timers) -> {
            put(state, "kryo", TypeInformation.of(Account.class), new Account(100 + n));
            put(state, "many-fields", Types.POJO(Kinds.Place.class), Kinds.Place.of(n));
            put(state, "old-name", Types.DOUBLE, 0.1 + 0.2);
            put(state, "forgotten", Types.LONG, n);
            put(state, "gains-ttl", Types.LONG, n);
            var stamped = new ValueStateDescriptor<>("loses-ttl", Types.LONG);
            stamped.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofHours(1)).build());
            state.getState(stamped).update(n);
            timers.registerEventTimeTimer(5);
        }).uid("old-uid");
        Numbers.keyed(numbers, Types.LONG, n -> n,
                (n, state, timers) -> state.getState(new ValueStateDescriptor<>("small", new OneByte())).update(n + 7)).uid("own-serializer");
        Numbers.keyed(numbers, Types.LONG, n -> n, (n, state, timers) -> put(state, "count", Types.LONG, n)).name("nameless");
        numbers.keyBy(n -> n, Types.LONG).window(TumblingEventTimeWindows.of(Duration.ofHours(1))).reduce(Long::sum).uid("windows");
        env.fromSource(new NumberSequenceSource(0, Long.MAX_VALUE - 1), WatermarkStrategy.noWatermarks(), "sequence").uid("sequence")
                .filter(n -> {
                    Thread.sleep(10);
                    return false;
                });
        env.execute();
    }

    private static <T> void put(RuntimeContext state, String name, TypeInformation<T> type, T value) throws IOException {
        state.getState(new ValueStateDescriptor<>(name, type)).update(value);
    }

    public static final class OneByte extends TypeSerializerSingleton<Long> {
        public static final class Snapshot extends SimpleTypeSerializerSnapshot<Long> {
            public Snapshot() { super(OneByte::new); }
        }

        @Override public void serialize(Long n, DataOutputView out) throws IOException { out.writeByte(n.intValue()); }

        @Override public Long deserialize(DataInputView in) throws IOException { return (long) in.readByte(); }

        @Override public Long deserialize(Long reuse, DataInputView in) throws IOException { return deserialize(in); }

        @Override public void copy(DataInputView in, DataOutputView out) throws IOException { out.write(in, 1); }

        @Override public Long copy(Long from) { return from; }

        @Override public Long copy(Long from, Long reuse) { return from; }

        @Override public Long createInstance() { return 0L; }

        @Override public boolean isImmutableType() { return true; }

        @Override public int getLength() { return 1; }

        @Override public TypeSerializerSnapshot<Long> snapshotConfiguration() { return new Snapshot(); }
    }
}
