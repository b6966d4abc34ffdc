package weir.flink;

import static org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledFuture;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SnapshotType.SharingFilesStrategy;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.memory.MemoryReservationException;
import org.apache.flink.runtime.state.AsyncSnapshotCallable;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.OutputTag;

/**
 * One stage of a Weir job. To Flink it is not keyed, and its records are whole batches, as bytes.
 * Its manifest goes into union state, which every subtask gets on a restore, and its files into an incremental handle.
 */
abstract class StageOperator<IN> extends AbstractStreamOperator<byte[]> implements OneInputStreamOperator<IN, byte[]>, BoundedOneInput, Native.Courier {
    private static final long serialVersionUID = 1;
    /** So that background failures and log lines of an idle subtask are seen. */
    private static final long LONGEST_SLEEP_MS = 1000;
    private static final long FULL_PAUSE_MS = 50;

    /** Reads the sources, once for each {@link Pulse}. */
    static final class First extends StageOperator<long[]> {
        private static final long serialVersionUID = 1;

        First(Subtask.Setup setup) {
            super(setup, 0, false);
        }

        @Override
        public void processElement(StreamRecord<long[]> pulse) throws InterruptedException {
            pulse.getValue()[0] = subtask.call(Native::read);
            tick();
        }
    }

    static final class Later extends StageOperator<byte[]> {
        private static final long serialVersionUID = 1;

        Later(Subtask.Setup setup, int stage, boolean keyed) {
            super(setup, stage, keyed);
        }

        @Override
        public void processElement(StreamRecord<byte[]> message) throws InterruptedException {
            subtask.run(handle -> Native.receive(handle, message.getValue()));
            tick();
        }
    }

    private final Subtask.Setup setup;
    private final int stage;
    private final boolean keyed;

    transient Subtask subtask;
    private transient Path directory;
    private transient StateFiles files;
    private transient ListState<byte[]> heads;
    private transient Map<Integer, OutputTag<byte[]>> tags;
    private transient ScheduledFuture<?> alarm;
    private transient long alarmTime;
    private transient boolean inputEnded;

    StageOperator(Subtask.Setup setup, int stage, boolean keyed) {
        this.setup = setup;
        this.stage = stage;
        this.keyed = keyed;
    }

    static OutputTag<byte[]> tagOf(int stage) {
        return new OutputTag<>("stage-" + stage, BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        Environment environment = getContainingTask().getEnvironment();
        TaskInfo task = environment.getTaskInfo();
        tags = new HashMap<>();
        heads = context.getOperatorStateStore().getUnionListState(new ListStateDescriptor<>("weir-manifests", BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
        List<byte[]> saved = new ArrayList<>();
        heads.get().forEach(saved::add);
        directory = Files.createTempDirectory(environment.getTaskManagerInfo().getTmpWorkingDirectory().toPath(), "weir-").toAbsolutePath();
        files = new StateFiles(directory, KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
                task.getMaxNumberOfParallelSubtasks(), task.getNumberOfParallelSubtasks(), task.getIndexOfThisSubtask()));
        var restored = files.download(environment.getTaskStateManager().prioritizedOperatorState(getOperatorID()).getJobManagerManagedKeyedState());
        subtask = new Subtask(this);
        subtask.open(setup, stage, task, directory, keyed ? reserveMemory(environment) : 0, saved, restored, context.getRestoredCheckpointId().orElse(0));
        FileUtils.deleteDirectory(directory.resolve("restored").toFile());
    }

    /** Flink does not see native allocations, so the store gets this slot's managed memory as its budget. */
    private long reserveMemory(Environment environment) throws MemoryReservationException {
        double share = getOperatorConfig().getManagedMemoryFractionOperatorUseCaseOfSlot(ManagedMemoryUseCase.OPERATOR,
                environment.getJobConfiguration(), environment.getTaskManagerInfo().getConfiguration(), getUserCodeClassloader());
        long bytes = environment.getMemoryManager().computeMemorySize(share);
        if (bytes == 0) throw new SuppressRestartsException(new WeirException("keyed state lives in managed memory; raise taskmanager.memory.managed.size"));
        environment.getMemoryManager().reserveMemory(this, bytes);
        return bytes;
    }

    @Override
    public void open() {
        MetricGroup metrics = getMetricGroup().addGroup("weir");
        for (String name : Native.FIGURES) metrics.gauge(name, (Gauge<Long>) () -> subtask.figure(Native.FIGURES.indexOf(name)));
        setAlarm(0);
    }

    @Override
    public void send(int toStage, byte[] message) {
        output.collect(tags.computeIfAbsent(toStage, StageOperator::tagOf), new StreamRecord<>(message));
    }

    void tick() throws InterruptedException {
        // Barriers queue behind batches, so a full sink can slow its input down, but not stop it.
        if (subtask.isFull()) Thread.sleep(FULL_PAUSE_MS);
        long now = System.currentTimeMillis(), againAt = Math.min(subtask.tick(), now + LONGEST_SLEEP_MS);
        if (alarm == null || againAt < alarmTime && alarmTime > now) setAlarm(Math.max(againAt, 0));
    }

    private void setAlarm(long time) {
        if (alarm != null) alarm.cancel(false);
        alarmTime = time;
        alarm = getProcessingTimeService().registerTimer(time, due -> {
            if (due == alarmTime) alarm = null;
            tick();
        });
    }

    @Override
    public void endInput() {
        inputEnded = true;
        subtask.run(Native::drain);
    }

    @Override
    public OperatorSnapshotFutures snapshotState(long id, long time, CheckpointOptions options, CheckpointStreamFactory storage) throws Exception {
        SharingFilesStrategy sharing = options.getCheckpointType().getSharingFilesStrategy();
        Path savepoint = sharing == SharingFilesStrategy.NO_SHARING ? directory.resolve("savepoint-" + id) : null;
        Subtask.Snapshot snapshot = subtask.barrier(id, savepoint, sharing == SharingFilesStrategy.FORWARD, inputEnded);
        heads.update(List.of(snapshot.head));
        OperatorSnapshotFutures futures = super.snapshotState(id, time, options, storage);
        futures.setKeyedStateManagedFuture(new Writer(id, snapshot, savepoint, storage).toAsyncSnapshotFutureTask(getContainingTask().getCancelables()));
        return futures;
    }

    /** Runs on one of Flink's background threads, while batches flow. */
    private final class Writer extends AsyncSnapshotCallable<SnapshotResult<KeyedStateHandle>> {
        private final Subtask.Snapshot snapshot;
        private final Path savepoint;
        private final StateFiles.Upload upload;

        Writer(long id, Subtask.Snapshot snapshot, Path savepoint, CheckpointStreamFactory storage) {
            this.snapshot = snapshot;
            this.savepoint = savepoint;
            upload = files.new Upload(id, storage, snapshotCloseableRegistry);
        }

        @Override
        protected SnapshotResult<KeyedStateHandle> callInternal() throws IOException {
            try {
                byte[] part = snapshot.finish();
                return SnapshotResult.of(savepoint != null ? upload.savepoint(part, savepoint) : upload.checkpoint(part));
            } catch (IOException | RuntimeException problem) {
                upload.discard();
                throw problem;
            }
        }

        @Override
        protected void cleanupProvidedResources() {
            if (savepoint != null) FileUtils.deleteDirectoryQuietly(savepoint.toFile());
        }
    }

    @Override
    public void notifyCheckpointComplete(long id) throws Exception {
        super.notifyCheckpointComplete(id);
        files.confirm(id);
        subtask.run(handle -> Native.commit(handle, id));
    }

    /** Flink calls this after a failed start too. */
    @Override
    public void close() throws Exception {
        try {
            if (subtask != null) subtask.close();
        } finally {
            getContainingTask().getEnvironment().getMemoryManager().releaseAllMemory(this);
            if (directory != null) FileUtils.deleteDirectoryQuietly(directory.toFile());
            super.close();
        }
    }
}
