package jobs;

import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.TimerService;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.util.Collector;

/** A source with no state. It gives the numbers below `count`, makes the file `done`, and waits for a savepoint. */
@SuppressWarnings("deprecation")
final class Numbers implements SourceFunction<Long> {
    interface Step extends Serializable {
        void take(long number, RuntimeContext state, TimerService timers) throws Exception;
    }

    private final long count;
    private final String done;
    private volatile boolean isCancelled;

    Numbers(long count, String done) {
        this.count = count;
        this.done = done;
    }

    static <K> SingleOutputStreamOperator<Long> keyed(DataStream<Long> numbers, TypeInformation<K> keyType, KeySelector<Long, K> key, Step step) {
        return numbers.keyBy(key, keyType).process(new KeyedProcessFunction<K, Long, Long>() {
            @Override public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
                step.take(number, getRuntimeContext(), context.timerService());
            }
        }, Types.LONG);
    }

    @Override public void run(SourceContext<Long> out) throws Exception {
        synchronized (out.getCheckpointLock()) {
            for (long number = 0; number < count; number++) out.collectWithTimestamp(number, number);
        }
        Files.writeString(Path.of(done), "");
        while (!isCancelled) Thread.sleep(20);
    }

    @Override public void cancel() {
        isCancelled = true;
    }
}
