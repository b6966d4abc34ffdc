package peer;

import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.*;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Records first to first + records - 1. Subtasks take turns, so they advance through event time together and, at a
 * parallelism of 1 or 2, each key comes from one of them, in order. It checkpoints no position: a restored run is
 * told where to go on.
 */
final class Generator<T> implements Source<T, SourceSplit, Void> {
    interface Maker<T> extends Serializable {
        T make(long index);
    }

    private final Maker<T> maker;
    private final long first;
    private final long end;
    private final boolean staysOpen;

    Generator(Options options, Maker<T> maker) {
        this.maker = maker;
        first = options.number("first", 0);
        end = first + options.number("records");
        staysOpen = options.has("snapshot");
    }

    @Override public SourceReader<T, SourceSplit> createReader(SourceReaderContext context) {
        return new SourceReader<>() {
            private final int step = context.currentParallelism();
            private long next = first + context.getIndexOfSubtask();

            @Override public void start() {
                Span.begin();
            }

            @Override public InputStatus pollNext(ReaderOutput<T> out) {
                if (next >= end) return staysOpen ? InputStatus.NOTHING_AVAILABLE : InputStatus.END_OF_INPUT;
                out.collect(maker.make(next));
                next += step;
                if (next >= end) Span.EXHAUSTED.release();
                return InputStatus.MORE_AVAILABLE;
            }

            @Override public CompletableFuture<Void> isAvailable() {
                return next < end ? CompletableFuture.completedFuture(null) : new CompletableFuture<>();
            }

            @Override public List<SourceSplit> snapshotState(long checkpoint) { return List.of(); }
            @Override public void addSplits(List<SourceSplit> splits) {}
            @Override public void notifyNoMoreSplits() {}
            @Override public void close() {}
        };
    }

    @Override public Boundedness getBoundedness() {
        return Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override public SplitEnumerator<SourceSplit, Void> createEnumerator(SplitEnumeratorContext<SourceSplit> context) {
        return new NoSplits();
    }

    @Override public SplitEnumerator<SourceSplit, Void> restoreEnumerator(
            SplitEnumeratorContext<SourceSplit> context, Void state) {
        return new NoSplits();
    }

    @Override public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
        return new NoBytes<>();
    }

    @Override public SimpleVersionedSerializer<Void> getEnumeratorCheckpointSerializer() {
        return new NoBytes<>();
    }

    private static final class NoSplits implements SplitEnumerator<SourceSplit, Void> {
        @Override public void start() {}
        @Override public void handleSplitRequest(int subtask, String host) {}
        @Override public void addSplitsBack(List<SourceSplit> splits, int subtask) {}
        @Override public void addReader(int subtask) {}
        @Override public Void snapshotState(long checkpoint) { return null; }
        @Override public void close() {}
    }

    private static final class NoBytes<V> implements SimpleVersionedSerializer<V> {
        @Override public int getVersion() { return 1; }
        @Override public byte[] serialize(V value) { return new byte[0]; }
        @Override public V deserialize(int version, byte[] bytes) { return null; }
    }
}
