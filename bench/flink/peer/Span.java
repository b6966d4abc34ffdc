package peer;

import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** What the tasks tell the main thread. The whole cluster is in this process. */
final class Span {
    static final AtomicLong FIRST_RECORD_NS = new AtomicLong();
    static final AtomicLong FIRST_RECORD_CPU_NS = new AtomicLong();
    static final AtomicLong LAST_RESULT_NS = new AtomicLong();
    static final AtomicLong RESULTS = new AtomicLong();
    static final AtomicLong CHECKSUM = new AtomicLong();
    /** One permit for each generator that has produced all its records. */
    static final Semaphore EXHAUSTED = new Semaphore(0);

    private Span() {}

    static void begin() {
        if (FIRST_RECORD_NS.get() == 0 && FIRST_RECORD_NS.compareAndSet(0, System.nanoTime())) {
            FIRST_RECORD_CPU_NS.set(cpuNs());
        }
    }

    static long cpuNs() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    static double seconds(long fromNs, long toNs) {
        return (toNs - fromNs) / 1e9;
    }
}
