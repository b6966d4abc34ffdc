package weir.importer;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.state.CompressibleFSDataInputStream;
import org.apache.flink.runtime.state.OperatorBackendSerializationProxy;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.SnappyStreamCompressionDecorator;
import org.apache.flink.runtime.state.UncompressedStreamCompressionDecorator;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot.CommonSerializerKeys;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** One operator state of Flink's, with each subtask's items. Those of broadcast state are pairs. */
final class SavedList {
    final String name;
    final String kind;
    final List<List<Object>> bySubtask = new ArrayList<>();
    /** Why some of its items could not be read, or null. */
    Throwable failure;

    private SavedList(String name, OperatorStateHandle.Mode mode) {
        this.name = name;
        kind = mode == OperatorStateHandle.Mode.BROADCAST ? "broadcast" : mode == OperatorStateHandle.Mode.UNION ? "union-list" : "split-list";
    }

    /** Those that hold something. */
    static Collection<SavedList> of(OperatorState operator, ClassLoader classes) throws IOException {
        Map<String, SavedList> lists = new LinkedHashMap<>();
        for (int subtask = 0; subtask < operator.getParallelism(); subtask++) {
            if (operator.getState(subtask) == null) continue;
            for (OperatorStateHandle handle : operator.getState(subtask).getManagedOperatorState())
                if (!handle.getStateNameToPartitionOffsets().isEmpty()) read(handle, classes, lists);
        }
        lists.values().removeIf(list -> list.failure == null && list.bySubtask.stream().allMatch(List::isEmpty));
        return lists.values();
    }

    private static void read(OperatorStateHandle handle, ClassLoader classes, Map<String, SavedList> lists) throws IOException {
        try (FSDataInputStream file = handle.openInputStream()) {
            var metadata = new OperatorBackendSerializationProxy(classes);
            metadata.read(new DataInputViewStreamWrapper(file));
            var states = new ArrayList<>(metadata.getOperatorStateMetaInfoSnapshots());
            states.addAll(metadata.getBroadcastStateMetaInfoSnapshots());
            try (var in = new CompressibleFSDataInputStream(file, isCompressed(metadata)
                    ? SnappyStreamCompressionDecorator.INSTANCE : UncompressedStreamCompressionDecorator.INSTANCE)) {
                for (StateMetaInfoSnapshot state : states) {
                    OperatorStateHandle.StateMetaInfo place = handle.getStateNameToPartitionOffsets().get(state.getName());
                    SavedList list = lists.computeIfAbsent(state.getName(), name -> new SavedList(name, place.getDistributionMode()));
                    try {
                        list.bySubtask.add(list.readItems(state, in, place.getOffsets()));
                    } catch (IOException | RuntimeException | LinkageError failure) {
                        list.failure = failure;
                    }
                }
            }
        }
    }

    /** Flink does not make this public. */
    private static boolean isCompressed(OperatorBackendSerializationProxy metadata) throws IOException {
        try {
            Method method = OperatorBackendSerializationProxy.class.getDeclaredMethod("isUsingStateCompression");
            method.setAccessible(true);
            return (Boolean) method.invoke(metadata);
        } catch (ReflectiveOperationException failure) {
            throw new IOException(failure);
        }
    }

    private List<Object> readItems(StateMetaInfoSnapshot state, FSDataInputStream in, long[] offsets) throws IOException {
        List<Object> items = new ArrayList<>();
        DataInputView view = new DataInputViewStreamWrapper(in);
        TypeSerializer<?> values = Transfer.serializer(state, CommonSerializerKeys.VALUE_SERIALIZER);
        TypeSerializer<?> keys = kind.equals("broadcast") ? Transfer.serializer(state, CommonSerializerKeys.KEY_SERIALIZER) : null;
        for (long offset : offsets) {
            in.seek(offset);
            if (keys == null) items.add(values.deserialize(view));
            else for (int left = view.readInt(); left > 0; left--) items.add(Tuple2.of(keys.deserialize(view), values.deserialize(view)));
        }
        return items;
    }

    /** Adds it to the one instance of the savepoint, which a restore deals out again. */
    void addTo(ObjectNode states, Transfer transfer) {
        Job.State state = transfer.claim(name, kind);
        if (state == null) return;
        String subject = transfer.subject(name);
        if (failure != null) {
            transfer.refuse(subject, failure, "");
            return;
        }
        Values values = new Values(subject, transfer.report);
        ArrayNode joined = states.putArray(state.name);
        Set<Set<JsonNode>> copies = new HashSet<>();
        try {
            for (List<Object> items : bySubtask) {
                List<JsonNode> converted = new ArrayList<>();
                for (Object item : items)
                    converted.add(state.key == null
                            ? values.item(state, item) : values.entry(state, ((Tuple2<?, ?>) item).f0, ((Tuple2<?, ?>) item).f1));
                if (copies.isEmpty()) joined.addAll(converted);
                if (state.key != null) copies.add(new HashSet<>(converted));
            }
        } catch (Misfit misfit) {
            transfer.refuse(subject, misfit, "");
        }
        if (copies.size() > 1)
            transfer.report.unclaimed(subject, "other subtasks have copies that differ from the first, which is the one that Weir keeps",
                    "Have the Java job change it alike in every subtask");
    }
}
