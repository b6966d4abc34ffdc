package weir.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.FileUtils;

/** The calls of native/jni.c. Text crosses as UTF-8, and lists of it with a NUL after each item. */
final class Native {
    /** What {@link #read} gives once the sources have ended. */
    static final long ENDED = -1;
    /** In the order of {@link #measure}. */
    static final List<String> FIGURES = List.of("recordsRead", "recordsWritten", "recordsRejected", "keys", "stateBytes", "backlog");

    private static final int RETRY_MAY_HELP = 1;
    private static boolean loaded;

    interface Courier {
        void send(int stage, byte[] message);
    }

    private Native() {}

    /** A JVM loads a file for only one class loader, so each job unpacks its own copy. */
    static synchronized void load() throws IOException {
        if (loaded) return;
        Path directory = Files.createTempDirectory("weir-native-");
        try {
            for (String name : new String(resource(Packager.INDEX), UTF_8).split("\n")) Files.write(directory.resolve(name), resource(name));
            System.load(directory.resolve("libweir_flink.so").toString());
        } catch (UnsatisfiedLinkError problem) {
            throw new SuppressRestartsException(new IOException("this machine cannot load the job; package it on one with the same processor "
                    + "family and no newer glibc, and let java.io.tmpdir allow programs", problem));
        } finally {
            FileUtils.deleteDirectory(directory.toFile());
        }
        loaded = true;
    }

    private static byte[] resource(String name) throws IOException {
        try (InputStream in = Native.class.getResourceAsStream("/" + Packager.FOLDER + name)) {
            if (in == null) throw new IOException("this jar holds no job; make one with `weir package`");
            return in.readAllBytes();
        }
    }

    /** Called by the native side, with the exit status that `weir run` would have. */
    static void fail(int exitStatus, byte[] message) {
        var failure = new WeirException(new String(message, UTF_8));
        throw exitStatus == RETRY_MAY_HELP ? failure : new SuppressRestartsException(failure);
    }

    static byte[] text(Object value) {
        return value == null ? null : value.toString().getBytes(UTF_8);
    }

    static byte[] join(List<String> items) {
        var joined = new StringBuilder();
        for (String item : items) joined.append(item).append('\0');
        return text(joined);
    }

    static List<String> split(byte[] joined) {
        var items = new ArrayList<>(List.of(new String(joined, UTF_8).split("\0", -1)));
        items.remove(items.size() - 1);
        return items;
    }

    static native byte[] describe(byte[] arguments, int parallelism, byte[] snapshotToCheck);

    static native long create(Courier courier);

    static native void open(long handle, byte[] arguments, byte[] token, byte[] directory, int stage, int subtask, int parallelism, int keyGroups,
            long memoryBytes, byte[][] heads, byte[][] parts, long restoredCheckpoint, boolean keepsFiles, boolean startsFromSnapshot);

    /** Gives the microseconds to wait before the next read, or {@link #ENDED}. */
    static native long read(long handle);

    static native void drain(long handle);

    static native void receive(long handle, byte[] message);

    /** Gives the time at which to call it again, at the latest. */
    static native long tick(long handle);

    /** Gives the subtask's manifest without its tables. */
    static native byte[] barrier(long handle, long id, byte[] savepointDirectory, boolean full, boolean isLast);

    /** Gives the subtask's part once it is whole; before that nothing, or null if it is time to {@link #await}. */
    static native byte[] snapshotStep(long handle);

    static native void await(long handle);

    static native void commit(long handle, long id);

    static native void measure(long handle, long[] figures);

    static native byte[] takeLog(long handle);

    static native void close(long handle);

    static native void destroy(long handle);

    static native byte[] filesOf(byte[] part);

    /** `names` has old and new names in turn. */
    static native byte[] renameFiles(byte[] part, byte[] names);
}
