package weir.flink;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.PlaceholderStreamStateHandle;
import org.apache.flink.runtime.state.StateUtil;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStreamFactory.FsCheckpointStateOutputStream;
import org.apache.flink.runtime.state.filesystem.RelativeFileStateHandle;

/**
 * Moves a subtask's immutable files between its local directory and Flink's checkpoint storage, as Flink's own
 * incremental handles, so that Flink shares them between checkpoints and deletes them. It knows nothing of their contents.
 */
final class StateFiles {
    static final class Restored {
        final List<byte[]> parts = new ArrayList<>();
        boolean keepsFiles;
    }

    private final UUID backend = UUID.randomUUID();
    private final Path directory;
    private final KeyGroupRange range;
    /** The latest upload of each file. An earlier one may be deleted as soon as the later one's checkpoint completes. */
    private final Map<String, StreamStateHandle> uploaded = new HashMap<>();
    /** Files whose latest upload a completed checkpoint names. Only these may be used again. */
    private final Set<String> confirmed = new HashSet<>();
    private final NavigableMap<Long, Map<String, StreamStateHandle>> pending = new TreeMap<>();

    StateFiles(Path directory, KeyGroupRange range) {
        this.directory = directory;
        this.range = range;
    }

    Restored download(Collection<KeyedStateHandle> handles) throws IOException {
        var restored = new Restored();
        for (KeyedStateHandle any : handles) {
            var handle = (IncrementalRemoteKeyedStateHandle) any;
            try (InputStream part = handle.getMetaDataStateHandle().openInputStream()) {
                restored.parts.add(part.readAllBytes());
            }
            for (HandleAndLocalPath file : handle.getSharedState()) download(file);
            for (HandleAndLocalPath file : handle.getPrivateState()) download(file);
            restored.keepsFiles = handles.size() == 1 && handle.getKeyGroupRange().equals(range) && handle.getPrivateState().isEmpty();
            if (restored.keepsFiles) handle.getSharedState().forEach(file -> uploaded.put(file.getLocalPath(), file.getHandle()));
        }
        confirmed.addAll(uploaded.keySet());
        return restored;
    }

    private void download(HandleAndLocalPath file) throws IOException {
        Path root = directory.resolve("restored"), target = root.resolve(file.getLocalPath()).normalize();
        if (!target.startsWith(root)) throw new IOException("the snapshot names a file outside itself: " + file.getLocalPath());
        if (Files.exists(target)) return;
        Files.createDirectories(target.getParent());
        try (InputStream in = file.getHandle().openInputStream()) {
            Files.copy(in, target);
        }
    }

    /** One snapshot's way into Flink's storage. */
    final class Upload {
        private final long id;
        private final CheckpointStreamFactory storage;
        private final CloseableRegistry streams;
        private final List<StreamStateHandle> written = new ArrayList<>();

        Upload(long id, CheckpointStreamFactory storage, CloseableRegistry streams) {
            this.id = id;
            this.storage = storage;
            this.streams = streams;
        }

        KeyedStateHandle checkpoint(byte[] part) throws IOException {
            List<HandleAndLocalPath> files = new ArrayList<>();
            Map<String, StreamStateHandle> named = new HashMap<>();
            for (String name : Native.split(Native.filesOf(part))) {
                StreamStateHandle known = confirmedUpload(name);
                StreamStateHandle handle = known != null ? known : write(directory.resolve("checkpoints").resolve(name), CheckpointedStateScope.SHARED);
                named.put(name, handle);
                // Discarding a checkpoint that failed deletes every real handle in it.
                files.add(HandleAndLocalPath.of(known != null ? new PlaceholderStreamStateHandle(known.getStreamStateHandleID(), known.getStateSize(), false) : handle, name));
            }
            KeyedStateHandle handle = finish(files, List.of(), write(new ByteArrayInputStream(part), CheckpointedStateScope.EXCLUSIVE, false));
            note(id, named);
            return handle;
        }

        /** Each file stands alone, and the part has their stored names, so that Weir can read the savepoint without Flink. */
        KeyedStateHandle savepoint(byte[] part, Path local) throws IOException {
            List<HandleAndLocalPath> files = new ArrayList<>();
            List<String> renamed = new ArrayList<>();
            for (String name : Native.split(Native.filesOf(part))) {
                StreamStateHandle handle = write(local.resolve(name), CheckpointedStateScope.EXCLUSIVE);
                String stored = handle instanceof RelativeFileStateHandle ? ((RelativeFileStateHandle) handle).getRelativePath() : name;
                renamed.addAll(List.of(name, stored));
                files.add(HandleAndLocalPath.of(handle, stored));
            }
            return finish(List.of(), files, write(new ByteArrayInputStream(Native.renameFiles(part, Native.join(renamed))), CheckpointedStateScope.EXCLUSIVE, true));
        }

        void discard() {
            written.forEach(StateUtil::discardStateObjectQuietly);
        }

        private KeyedStateHandle finish(List<HandleAndLocalPath> shared, List<HandleAndLocalPath> own, StreamStateHandle part) {
            long size = written.stream().mapToLong(StreamStateHandle::getStateSize).sum();
            return new IncrementalRemoteKeyedStateHandle(backend, range, id, shared, own, part, size);
        }

        private StreamStateHandle write(Path file, CheckpointedStateScope scope) throws IOException {
            try (InputStream in = Files.newInputStream(file)) {
                return write(in, scope, true);
            }
        }

        /** Unless told otherwise, Flink puts small files into its own metadata. */
        private StreamStateHandle write(InputStream in, CheckpointedStateScope scope, boolean standsAlone) throws IOException {
            CheckpointStateOutputStream out = storage.createCheckpointStateOutputStream(scope);
            streams.registerCloseable(out);
            byte[] block = new byte[1 << 18];
            for (int size; (size = in.read(block)) > 0;) out.write(block, 0, size);
            if (standsAlone && out instanceof FsCheckpointStateOutputStream) ((FsCheckpointStateOutputStream) out).flushToFile();
            StreamStateHandle handle = out.closeAndGetHandle();
            streams.unregisterCloseable(out);
            written.add(handle);
            return handle;
        }
    }

    /** Null if the file has to be uploaded, in which case no earlier upload of it will be confirmed. */
    private synchronized StreamStateHandle confirmedUpload(String name) {
        if (confirmed.contains(name)) return uploaded.get(name);
        uploaded.put(name, null);
        return null;
    }

    private synchronized void note(long id, Map<String, StreamStateHandle> named) {
        if (pending.isEmpty() || id > pending.lastKey()) uploaded.putAll(named);
        pending.put(id, named);
    }

    /** Local copies go once Flink has them for good, or once no later checkpoint can name them. */
    synchronized void confirm(long id) throws IOException {
        Map<String, StreamStateHandle> named = pending.get(id);
        if (named == null) return;
        Set<String> earlier = new HashSet<>(confirmed);
        pending.headMap(id, true).values().forEach(files -> earlier.addAll(files.keySet()));
        pending.headMap(id, true).clear();
        for (String name : earlier) {
            if (!named.containsKey(name)) {
                confirmed.remove(name);
                uploaded.remove(name);
            } else if (uploaded.get(name) != named.get(name) || !confirmed.add(name)) {
                continue;
            }
            Files.deleteIfExists(directory.resolve("checkpoints").resolve(name));
        }
    }
}
