package peer;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.RecoveryClaimMode;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Runs one job on a Flink cluster inside this process, and prints its figures as JSON.
 *
 * <pre>
 * job=NAME dir=SCRATCH parallelism=N backend=heap|rocksdb [memory=512m] [partitioned=true]
 * records=N keys=N [first=N] [spread=uniform|zipf|sequential]   or   input=FILE output=DIR
 * snapshot=checkpoint|savepoint   after the last record, take one and stop
 * restore=PATH                    start from one
 * </pre>
 */
public final class Main {
    private final Options options;
    private final int parallelism;
    private final Map<String, Object> figures = new LinkedHashMap<>();

    Main(Options options) {
        this.options = options;
        parallelism = (int) options.number("parallelism");
    }

    public static void main(String[] arguments) {
        launch(arguments, (env, options) -> new Jobs(env, options).build());
    }

    static void launch(String[] arguments, BiConsumer<StreamExecutionEnvironment, Options> job) {
        try {
            System.out.println(new ObjectMapper().writeValueAsString(new Main(new Options(arguments)).run(job)));
            Runtime.getRuntime().halt(0); // An orderly end of the cluster is no part of any figure.
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    private Map<String, Object> run(BiConsumer<StreamExecutionEnvironment, Options> builder) throws Exception {
        Configuration configuration = configure();
        var env = new StreamExecutionEnvironment(configuration);
        builder.accept(env, options);
        JobGraph graph = env.getStreamGraph().getJobGraph();
        if (options.has("restore")) {
            graph.setSavepointRestoreSettings(
                    SavepointRestoreSettings.forPath(options.text("restore"), false, RecoveryClaimMode.NO_CLAIM));
        }

        var cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration).setNumSlotsPerTaskManager(parallelism).withRandomPorts().build());
        cluster.start();
        long submitted = System.nanoTime();
        JobID job = cluster.submitJob(graph).get().getJobID();
        if (options.has("snapshot")) snapshot(cluster, job);
        else finish(cluster, job);
        if (options.has("restore")) figures.put("restore_seconds", Span.seconds(submitted, Span.LAST_RESULT_NS.get()));
        figures.put("results", Span.RESULTS.get());
        figures.put("checksum", Long.toUnsignedString(Span.CHECKSUM.get()));
        return figures;
    }

    private void finish(MiniCluster cluster, JobID job) throws Exception {
        cluster.requestJobResult(job).get().toJobExecutionResult(Main.class.getClassLoader());
        figures.put("seconds", Span.seconds(Span.FIRST_RECORD_NS.get(), System.nanoTime()));
        figures.put("cpu_seconds", Span.seconds(Span.FIRST_RECORD_CPU_NS.get(), Span.cpuNs()));
        var statistics = cluster.getArchivedExecutionGraph(job).get().getCheckpointStatsSnapshot();
        figures.put("checkpoints", statistics.getCounts().getNumberOfCompletedCheckpoints());
    }

    private static boolean allRunning(MiniCluster cluster, JobID job) throws Exception {
        for (var task : cluster.getArchivedExecutionGraph(job).get().getAllExecutionVertices()) {
            if (task.getExecutionState() != ExecutionState.RUNNING) return false;
        }
        return true;
    }

    private void snapshot(MiniCluster cluster, JobID job) throws Exception {
        Span.EXHAUSTED.acquire(parallelism);
        while (!allRunning(cluster, job)) Thread.sleep(10); // Sources start while state is still being restored.
        String path = cluster.triggerCheckpoint(job).get(); // Also waits for the records in flight.
        if (options.text("snapshot").equals("savepoint")) {
            long asked = System.nanoTime();
            path = cluster.triggerSavepoint(job, directory("savepoints"), false, SavepointFormatType.CANONICAL).get();
            figures.put("savepoint_seconds", Span.seconds(asked, System.nanoTime()));
        }
        figures.put("snapshot", path);
    }

    Configuration configure() {
        Configuration c = new Configuration();
        c.setString("parallelism.default", Integer.toString(parallelism));
        c.setString("state.backend.type", options.text("backend").equals("heap") ? "hashmap" : "rocksdb");
        c.setString("state.backend.rocksdb.use-bloom-filter", "true");
        c.setString("state.backend.rocksdb.memory.partitioned-index-filters", options.text("partitioned", "false"));
        c.setString("taskmanager.memory.managed.size", options.text("memory", "512m"));
        c.setString("execution.checkpointing.interval", options.has("snapshot") ? "1h" : "10s");
        c.setString("execution.checkpointing.incremental", "true");
        c.setString("execution.checkpointing.dir", directory("checkpoints"));
        // Flink reads an uncompressed heap snapshot from a local file with a system call for each byte.
        boolean readsSnapshot = options.has("snapshot") || options.has("restore");
        c.setString("execution.checkpointing.snapshot-compression", Boolean.toString(readsSnapshot));
        c.setString("restart-strategy.type", "none");
        c.setString("pipeline.object-reuse", "true");
        c.setString("pipeline.generic-types", "false");
        c.setString("io.tmp.dirs", options.text("dir"));
        for (String address : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) {
            c.setString(address, "127.0.0.1");
        }
        return c;
    }

    private String directory(String name) {
        return "file://" + options.text("dir") + "/" + name;
    }
}
