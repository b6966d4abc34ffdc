package weir.flink;

import static org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;
import static org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** What `flink run job.jar OPTIONS` runs: it checks the job, and gives Flink one operator for each of its stages. */
public final class Main {
    private static final String METADATA = "_metadata";

    private final StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    private final Configuration configuration = new Configuration();
    private final List<String> arguments;
    private Launch launch;

    private Main(List<String> arguments) {
        this.arguments = arguments;
    }

    public static void main(String[] arguments) throws Exception {
        try {
            Native.load();
            new Main(List.of(arguments)).submit();
        } catch (SuppressRestartsException refusal) {
            throw (Exception) refusal.getCause();
        }
    }

    private void submit() throws Exception {
        launch = new Launch(arguments, 0, null);
        int parallelism = Integer.parseInt(launch.facts.getOrDefault("parallelism.default", Integer.toString(env.getParallelism())));
        String snapshot = launch.facts.get("snapshot"), flinks = env.getConfiguration().get(StateRecoveryOptions.SAVEPOINT_PATH);
        if (snapshot != null && flinks != null) throw new WeirException("-s is given twice; keep the one after the jar");
        if (snapshot != null && isFlinksCheckpoint(snapshot)) {
            configuration.set(StateRecoveryOptions.SAVEPOINT_PATH, uri(snapshot));
            configuration.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, launch.is("drop-unclaimed"));
            flinks = snapshot;
            snapshot = null;
        }
        launch = new Launch(arguments, parallelism, snapshot);
        launch.notes.forEach(System.out::println);
        String checkpoints = launch.facts.containsKey("checkpoint-dir") ? uri(launch.facts.get("checkpoint-dir"))
                : env.getConfiguration().get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
        if (checkpoints == null) throw new WeirException("a cluster job needs checkpoints; add --checkpoint-dir DIR, on storage that every machine has");
        // The directory in Flink's configuration is for all jobs.
        if (!launch.facts.containsKey("checkpoint-dir")) checkpoints = new Path(checkpoints, "weir-" + launch.facts.get("name")).toString();
        if (snapshot == null && flinks == null) refuseEarlierCheckpoints(checkpoints);
        configure(checkpoints);
        env.setParallelism(parallelism);
        declare(snapshot != null);
        env.execute(launch.facts.get("name"));
    }

    private static String uri(String place) {
        return place.startsWith("/") ? "file://" + place : place;
    }

    private static boolean isFlinksCheckpoint(String place) throws IOException {
        Path path = new Path(uri(place));
        return path.getName().startsWith("chk-") && path.getFileSystem().exists(new Path(path, METADATA));
    }

    /** Flink would start from nothing beside them, and a job that still runs cannot be told from one that has stopped. */
    private static void refuseEarlierCheckpoints(String directory) throws IOException {
        Path root = new Path(directory);
        FileSystem files = root.getFileSystem();
        if (!files.exists(root)) return;
        FileStatus latest = null;
        for (FileStatus job : files.listStatus(root)) {
            if (job.getPath().getName().startsWith("chk-")) {
                throw new WeirException(directory + " holds a local run's checkpoints; pass -s " + directory + " to go on from them, and name another --checkpoint-dir");
            }
            for (FileStatus checkpoint : job.isDir() ? files.listStatus(job.getPath()) : new FileStatus[0]) {
                boolean isLater = latest == null || checkpoint.getModificationTime() > latest.getModificationTime();
                if (isLater && isFlinksCheckpoint(checkpoint.getPath().toString())) latest = checkpoint;
            }
        }
        if (latest == null) return;
        throw new WeirException(directory + " holds the state of an earlier run. Once that has stopped, go on with -s and its last savepoint, or -s "
                + latest.getPath().toString().replaceFirst("^file:", "") + "; to start from nothing, name another --checkpoint-dir");
    }

    private void configure(String checkpoints) {
        launch.facts.forEach((key, value) -> {
            if (key.startsWith("restart-strategy.") || key.startsWith("execution.checkpointing.")) configuration.setString(key, value);
        });
        configuration.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, checkpoints);
        if (launch.facts.containsKey("savepoint-dir")) configuration.set(CheckpointingOptions.SAVEPOINT_DIRECTORY, uri(launch.facts.get("savepoint-dir")));
        if (launch.facts.containsKey("execution.checkpointing.interval") || env.getConfiguration().get(CheckpointingOptions.CHECKPOINTING_INTERVAL) == null) {
            configuration.set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(Math.max(10, Long.parseLong(launch.facts.get("interval")))));
        }
        configuration.set(PipelineOptions.MAX_PARALLELISM, Integer.valueOf(launch.facts.get("key-groups")));

        // Exactly once rests on these, so the cluster's defaults may not change them.
        configuration.set(CheckpointingOptions.CHECKPOINT_STORAGE, "filesystem");
        configuration.set(CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE, CheckpointingMode.EXACTLY_ONCE);
        configuration.set(CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION, ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
        configuration.set(CheckpointingOptions.ENABLE_UNALIGNED, false);
        configuration.set(CheckpointingOptions.FILE_MERGING_ENABLED, false);
        configuration.set(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH, true);
        configuration.set(CheckpointingOptions.MAX_CONCURRENT_CHECKPOINTS, 1);
        configuration.set(PipelineOptions.OBJECT_REUSE, true);
        configuration.set(PipelineOptions.OPERATOR_CHAINING, true);
        configuration.setString("execution.runtime-mode", "STREAMING");
        env.configure(configuration);
    }

    private void declare(boolean startsFromSnapshot) {
        var setup = new Subtask.Setup(Native.join(arguments), UUID.randomUUID().toString().replace("-", ""), startsFromSnapshot);
        List<SingleOutputStreamOperator<byte[]>> operators = new ArrayList<>();
        for (Launch.Stage stage : launch.stages) {
            int index = operators.size();
            SingleOutputStreamOperator<byte[]> operator = index == 0
                    ? env.fromSource(new Pulse(launch.is("keep-open")), WatermarkStrategy.noWatermarks(), "pulse", LONG_PRIMITIVE_ARRAY_TYPE_INFO).uid("weir-pulse")
                            .transform(stage.name, BYTE_PRIMITIVE_ARRAY_TYPE_INFO, new StageOperator.First(setup))
                    : messagesFor(index, operators).transform(stage.name, BYTE_PRIMITIVE_ARRAY_TYPE_INFO, new StageOperator.Later(setup, index, stage.keyed));
            operator.uid("weir:" + stage.name);
            if (stage.single) operator.setParallelism(1).setMaxParallelism(1);
            if (stage.keyed) operator.getTransformation().declareManagedMemoryUseCaseAtOperatorScope(ManagedMemoryUseCase.OPERATOR, 1);
            env.addOperator(operator.getTransformation());
            operators.add(operator);
        }
    }

    private DataStream<byte[]> messagesFor(int stage, List<SingleOutputStreamOperator<byte[]>> operators) {
        DataStream<byte[]> all = null;
        for (int feeder : launch.stages.get(stage).feeders) {
            DataStream<byte[]> messages = operators.get(feeder).getSideOutput(StageOperator.tagOf(stage))
                    .partitionCustom((Integer subtask, int count) -> subtask, new Address());
            all = all == null ? messages : union(all, messages);
        }
        return all;
    }

    @SuppressWarnings("unchecked")
    private static DataStream<byte[]> union(DataStream<byte[]> first, DataStream<byte[]> second) {
        return first.union(second);
    }

    /** A message starts with the subtask that it is for. */
    private static final class Address implements KeySelector<byte[], Integer> {
        private static final long serialVersionUID = 1;

        @Override
        public Integer getKey(byte[] message) {
            return message[0] & 0xFF | (message[1] & 0xFF) << 8;
        }
    }
}
