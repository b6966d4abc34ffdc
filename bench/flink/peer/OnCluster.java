package peer;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** For `flink run`: the jobs and options of {@link Main}, on a cluster of separate processes. */
public final class OnCluster {
    private OnCluster() {}

    public static void main(String[] arguments) throws Exception {
        var main = new Main(new Options(arguments));
        var env = StreamExecutionEnvironment.getExecutionEnvironment(main.configure());
        new Jobs(env, new Options(arguments)).build();
        env.execute();
    }
}
