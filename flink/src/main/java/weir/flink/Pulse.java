package weir.flink;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * A source with no data and no state. Each pulse has the chained first stage read once, and carries its answer back.
 * Weir's sources live in that operator, because Flink snapshots a reader only after the barrier has left.
 *
 * <p>Subtasks finish together: Flink takes no checkpoint of union state while only some of them have.
 */
final class Pulse implements Source<long[], SourceSplit, Boolean> {
    private static final long serialVersionUID = 1;
    private static final long UNANSWERED = Long.MIN_VALUE;

    private final boolean staysOpen;

    Pulse(boolean staysOpen) {
        this.staysOpen = staysOpen;
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<long[], SourceSplit> createReader(SourceReaderContext context) {
        return new Reader(context, staysOpen);
    }

    @Override
    public SplitEnumerator<SourceSplit, Boolean> createEnumerator(SplitEnumeratorContext<SourceSplit> context) {
        return new Finisher(context);
    }

    @Override
    public SplitEnumerator<SourceSplit, Boolean> restoreEnumerator(SplitEnumeratorContext<SourceSplit> context, Boolean nothing) {
        return new Finisher(context);
    }

    @Override
    public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
        return new Constant<>(() -> "none");
    }

    @Override
    public SimpleVersionedSerializer<Boolean> getEnumeratorCheckpointSerializer() {
        return new Constant<>(true);
    }

    private static final class Ended implements SourceEvent {
        private static final long serialVersionUID = 1;
    }

    private static final class Reader implements SourceReader<long[], SourceSplit> {
        private final SourceReaderContext context;
        private final boolean staysOpen;
        private final long[] pulse = new long[1];
        private CompletableFuture<Void> available = CompletableFuture.completedFuture(null);
        private boolean ended;
        private boolean allEnded;

        Reader(SourceReaderContext context, boolean staysOpen) {
            this.context = context;
            this.staysOpen = staysOpen;
        }

        @Override
        public InputStatus pollNext(ReaderOutput<long[]> output) {
            if (ended) return allEnded ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
            pulse[0] = UNANSWERED;
            output.collect(pulse);
            if (pulse[0] == 0) return InputStatus.MORE_AVAILABLE;
            if (pulse[0] == UNANSWERED) throw new WeirException("the first stage is not chained to its source; leave chaining and object reuse on");
            available = new CompletableFuture<>();
            ended = pulse[0] == Native.ENDED;
            if (!ended) available.completeOnTimeout(null, pulse[0], TimeUnit.MICROSECONDS);
            else if (allEnded) available.complete(null);
            else if (!staysOpen) context.sendSourceEventToCoordinator(new Ended());
            return InputStatus.NOTHING_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return available;
        }

        @Override
        public void notifyNoMoreSplits() {
            allEnded = true;
            available.complete(null);
        }

        @Override
        public List<SourceSplit> snapshotState(long checkpointId) {
            return List.of();
        }

        @Override public void start() {}
        @Override public void addSplits(List<SourceSplit> splits) {}
        @Override public void close() {}
    }

    private static final class Finisher implements SplitEnumerator<SourceSplit, Boolean> {
        private final SplitEnumeratorContext<SourceSplit> context;
        private final Set<Integer> ended = new HashSet<>();

        Finisher(SplitEnumeratorContext<SourceSplit> context) {
            this.context = context;
        }

        @Override
        public void handleSourceEvent(int subtask, SourceEvent event) {
            ended.add(subtask);
            if (ended.size() == context.currentParallelism()) context.registeredReaders().keySet().forEach(context::signalNoMoreSplits);
        }

        /** Called whenever the subtask starts again. */
        @Override
        public void addSplitsBack(List<SourceSplit> splits, int subtask) {
            ended.remove(subtask);
        }

        @Override
        public Boolean snapshotState(long checkpointId) {
            return true;
        }

        @Override public void start() {}
        @Override public void addReader(int subtask) {}
        @Override public void handleSplitRequest(int subtask, String host) {}
        @Override public void close() {}
    }

    private static final class Constant<T> implements SimpleVersionedSerializer<T> {
        private final T value;

        Constant(T value) {
            this.value = value;
        }

        @Override public int getVersion() { return 1; }
        @Override public byte[] serialize(T ignored) { return new byte[0]; }
        @Override public T deserialize(int version, byte[] bytes) { return value; }
    }
}
