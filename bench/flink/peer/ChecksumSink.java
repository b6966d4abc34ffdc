package peer;

import java.io.Serializable;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Discards results, keeping their count and the sum of their digests. */
record ChecksumSink<T>(Digest<T> digest) implements Sink<T> {
    interface Digest<T> extends Serializable {
        long of(T result);
    }

    @Override public SinkWriter<T> createWriter(WriterInitContext context) {
        return new SinkWriter<>() {
            private long count;
            private long sum;

            @Override public void write(T result, Context unused) {
                count++;
                sum += digest.of(result);
            }

            @Override public void flush(boolean endOfInput) {
                // On a cluster, the figures are read from the logs.
                System.err.println("results=" + count + " checksum=" + Long.toUnsignedString(sum));
                Span.RESULTS.addAndGet(count);
                Span.CHECKSUM.addAndGet(sum);
                if (endOfInput || count != 0) Span.LAST_RESULT_NS.accumulateAndGet(System.nanoTime(), Math::max);
                count = sum = 0;
            }

            @Override public void close() {}
        };
    }
}
