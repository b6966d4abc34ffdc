package weir.importer;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.state.api.runtime.SavepointLoader;
import org.apache.flink.util.FileUtils;

/**
 * For `weir state import-flink`, which gives SAVEPOINT, JARS, and `drop` or `refuse` for unclaimed state. Reads the {@link Job}
 * from standard input, and writes {@link Lines}.
 */
public final class Main {
    // As in src/cli/state/import.c.
    static final int WRONG_FLINK = 2;
    static final int REFUSED = 3;
    static final int LOADER_FAILED = 4;

    private Main() {}

    public static void main(String[] arguments) throws IOException {
        System.setOut(System.err);
        if (!EnvironmentInformation.getVersion().startsWith("2.2.")) System.exit(WRONG_FLINK);
        Job job = new ObjectMapper().readValue(System.in, Job.class);
        Report report = new Report(arguments[2].equals("drop"));
        List<URL> jars = new ArrayList<>();
        for (String jar : arguments[1].split(":"))
            if (!jar.isEmpty()) jars.add(Path.of(jar).toUri().toURL());
        ClassLoader jobClasses = new URLClassLoader(jars.toArray(new URL[0]), Main.class.getClassLoader());
        Thread.currentThread().setContextClassLoader(jobClasses); // Kryo looks there.

        File scratch = Files.createTempDirectory("weir-import-").toFile();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> FileUtils.deleteDirectoryQuietly(scratch)));
        CheckpointMetadata savepoint = null;
        try {
            savepoint = SavepointLoader.loadSavepointMetadata(arguments[0]);
        } catch (IOException | RuntimeException failure) {
            report.refuse("its _metadata", "it cannot be read (" + Transfer.rootOf(failure) + ")", "Copy the savepoint again, or take another");
        }
        if (savepoint != null) new Importer(job, report, jobClasses, scratch.getPath()).run(savepoint);
        System.exit(report.hasRefused() ? REFUSED : 0);
    }
}
