package weir.flink;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.apache.flink.api.common.TaskInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The native subtask. Flink's task thread and the thread that writes a snapshot take turns at it, a slice at a time. */
final class Subtask implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Subtask.class);
    private static final long BACKLOG_FULL = 2;

    /** What every subtask of one submission shares. */
    static final class Setup implements Serializable {
        private static final long serialVersionUID = 1;

        final byte[] arguments;
        final String token;
        final boolean startsFromSnapshot;

        Setup(byte[] arguments, String token, boolean startsFromSnapshot) {
            this.arguments = arguments;
            this.token = token;
            this.startsFromSnapshot = startsFromSnapshot;
        }
    }

    /** A snapshot whose files are being written to the local disk. */
    final class Snapshot {
        final byte[] head;
        private byte[] part;
        private RuntimeException failure;

        private Snapshot(byte[] head) {
            this.head = head;
        }

        /** Any thread may see it through. */
        synchronized byte[] finish() {
            while (failure == null && (part == null || part.length == 0)) {
                try {
                    part = call(Native::snapshotStep);
                    if (part == null) Native.await(handle);
                } catch (RuntimeException problem) {
                    failure = problem;
                }
            }
            if (failure != null) throw failure;
            return part;
        }
    }

    private final ReentrantLock turn = new ReentrantLock(true);
    private final long handle;
    private final long[] figures = new long[Native.FIGURES.size()];
    private Snapshot latest;
    private boolean closed;

    Subtask(Native.Courier courier) throws IOException {
        Native.load();
        handle = Native.create(courier);
    }

    void open(Setup setup, int stage, TaskInfo task, Path directory, long memoryBytes, List<byte[]> heads, StateFiles.Restored restored, long restoredCheckpoint) {
        run(self -> Native.open(self, setup.arguments, Native.text(setup.token), Native.text(directory), stage, task.getIndexOfThisSubtask(),
                task.getNumberOfParallelSubtasks(), task.getMaxNumberOfParallelSubtasks(), memoryBytes, heads.toArray(new byte[0][]),
                restored.parts.toArray(new byte[0][]), restoredCheckpoint, restored.keepsFiles, setup.startsFromSnapshot));
    }

    <T> T call(LongFunction<T> action) {
        turn.lock();
        try {
            if (closed) throw new WeirException("the subtask has closed");
            return action.apply(handle);
        } finally {
            turn.unlock();
        }
    }

    void run(LongConsumer action) {
        call(self -> {
            action.accept(self);
            return null;
        });
    }

    /** Also brings the figures and the log up to date. Gives the time at which to call it again. */
    long tick() {
        return call(self -> {
            long againAt = Native.tick(self);
            Native.measure(self, figures);
            writeLog();
            return againAt;
        });
    }

    /** Whether a sink holds as many uncommitted records as it should. */
    boolean isFull() {
        return figures[Native.FIGURES.indexOf("backlog")] == BACKLOG_FULL;
    }

    long figure(int index) {
        return figures[index];
    }

    Snapshot barrier(long id, Path savepointDirectory, boolean full, boolean isLast) {
        settleLatest();
        latest = new Snapshot(call(self -> Native.barrier(self, id, Native.text(savepointDirectory), full, isLast)));
        return latest;
    }

    /** There is one snapshot at a time, also when Flink has lost interest in it, or wants a savepoint meanwhile. */
    private void settleLatest() {
        try {
            if (latest != null) latest.finish();
        } catch (RuntimeException problem) {
            LOG.debug("The last snapshot was not written; its changes join the next", problem);
        }
    }

    private void writeLog() {
        byte[] lines = Native.takeLog(handle);
        if (lines != null) Native.split(lines).forEach(LOG::info);
    }

    @Override
    public void close() {
        turn.lock();
        closed = true;
        turn.unlock();
        settleLatest(); // It fails at its next step, after which no other thread is in native code.
        try {
            Native.close(handle);
        } finally {
            writeLog();
            Native.destroy(handle);
        }
    }
}
