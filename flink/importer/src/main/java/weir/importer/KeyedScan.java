package weir.importer;

import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.functions.AbstractRichFunction;
import org.apache.flink.api.common.functions.util.RuntimeUDFContext;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.state.CheckpointableKeyedStateBackend;
import org.apache.flink.runtime.state.FullSnapshotResources;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsSavepointStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyValueStateIterator;
import org.apache.flink.runtime.state.KeyedBackendSerializationProxy;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.state.api.input.KeyedStateInputFormat;
import org.apache.flink.state.api.input.operator.StateReaderOperator;
import org.apache.flink.state.api.input.splits.KeyGroupRangeInputSplit;
import org.apache.flink.state.api.runtime.SavepointRuntimeContext;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.Collector;

/**
 * Visits every entry of an operator's keyed state and timers, in the form that they have in a canonical savepoint.
 *
 * <p>The State Processor API restores them, a range of key groups at a time. Its input format is driven here, so no cluster
 * starts. Its reader functions are not used: they see only the states that they name, no TTL stamps, and no key that has only timers.
 */
final class KeyedScan {
    private static final String CANONICAL = "Take a canonical savepoint, as `flink stop` does by default";
    private static final long SPLIT_BYTES = 1L << 30;

    private final OperatorState operator;
    private final ClassLoader classes;
    private final KeyedStateHandle first;
    final TypeSerializer<Object> keySerializer;

    /** The operator must have keyed state. */
    KeyedScan(OperatorState operator, ClassLoader classes) throws IOException {
        this.operator = operator;
        this.classes = classes;
        if (operator.getStates().stream().anyMatch(subtask -> subtask.getRawKeyedState().hasState()))
            throw new Misfit("it has raw keyed state, such as the heap timers of a RocksDB checkpoint", CANONICAL);
        first = operator.getStates().stream().flatMap(subtask -> subtask.getManagedKeyedState().stream()).findFirst().orElseThrow();
        boolean isIncremental = first instanceof IncrementalKeyedStateHandle;
        if (!isIncremental && !(first instanceof KeyGroupsStateHandle)) throw new Misfit("its state is in a changelog", CANONICAL);
        StreamStateHandle head = isIncremental ? ((IncrementalKeyedStateHandle) first).getMetaDataStateHandle() : (StreamStateHandle) first;
        KeyedBackendSerializationProxy<Object> metadata = new KeyedBackendSerializationProxy<>(classes);
        try (InputStream in = head.openInputStream()) {
            metadata.read(new DataInputViewStreamWrapper(in));
        }
        for (StateMetaInfoSnapshot state : metadata.getStateMetaInfoSnapshots())
            if (state.getBackendStateType() == StateMetaInfoSnapshot.BackendStateType.KEY_VALUE_V2)
                throw new Misfit("it is ForSt's asynchronous state, which the State Processor API does not read",
                        "Have the Java job export it as JSON Lines, for `weir state load`");
        keySerializer = metadata.getKeySerializerSnapshot().restoreSerializer();
    }

    /** `visitors` is asked for a state's visitor when it first meets an entry of that state. */
    void run(String scratch, Function<StateMetaInfoSnapshot, Consumer<KeyValueStateIterator>> visitors) throws Exception {
        // RocksDB takes a canonical savepoint as bytes, and of any size. Native formats need the backend that wrote them.
        boolean isCanonical = first instanceof KeyGroupsSavepointStateHandle;
        boolean onHeap = !isCanonical && first instanceof KeyGroupsStateHandle;
        int splits = isCanonical ? (int) (operator.getStateSize() / SPLIT_BYTES + 1) : operator.getParallelism();
        // The heap places timers by hashCode(), and a stand-in's may lead outside of a narrower range.
        if (onHeap && !(keySerializer instanceof TypeSerializerSingleton)) splits = 1;

        Configuration configuration = new Configuration()
                .set(StateBackendOptions.STATE_BACKEND, onHeap ? "hashmap" : "rocksdb")
                .set(CoreOptions.TMP_DIRS, scratch);
        ExecutionConfig execution = new ExecutionConfig();
        Opener opener = new Opener(keySerializer);
        var format = new KeyedStateInputFormat<>(operator, null, configuration, opener, execution);
        KeyGroupRangeInputSplit[] ranges = format.createInputSplits(splits);
        // A backend takes its key groups from this parallelism, not from the split, and passes over the others.
        var task = new TaskInfoImpl("import", operator.getMaxParallelism(), 0, ranges.length, 0);
        format.setRuntimeContext(new RuntimeUDFContext(
                task, classes, execution, new HashMap<>(), new HashMap<>(), UnregisteredMetricsGroup.createOperatorMetricGroup()));
        format.openInputFormat();
        for (KeyGroupRangeInputSplit split : ranges) {
            format.open(split);
            try {
                visit(((CheckpointableKeyedStateBackend<?>) opener.getKeyedStateBackend()).savepoint().getSnapshotResources(), visitors);
            } finally {
                format.close();
            }
        }
    }

    private static void visit(FullSnapshotResources<?> state, Function<StateMetaInfoSnapshot, Consumer<KeyValueStateIterator>> visitors)
            throws IOException {
        var byId = new HashMap<Integer, Consumer<KeyValueStateIterator>>();
        try (KeyValueStateIterator entries = state.createKVStateIterator()) {
            for (; entries.isValid(); entries.next())
                byId.computeIfAbsent(entries.kvStateId(), id -> visitors.apply(state.getMetaInfoSnapshots().get(id))).accept(entries);
        } finally {
            state.release();
        }
    }

    /** Only receives the restored backend. */
    @SuppressWarnings("try") // Of the close() that it inherits.
    private static final class Opener extends StateReaderOperator<AbstractRichFunction, Object, VoidNamespace, Void> {
        Opener(TypeSerializer<Object> keySerializer) {
            super(new AbstractRichFunction() {}, new GenericTypeInfo<>(Object.class) {
                @Override public TypeSerializer<Object> createSerializer(SerializerConfig config) {
                    return keySerializer;
                }
            }, VoidNamespaceSerializer.INSTANCE);
        }

        @Override public CloseableIterator<Tuple2<Object, VoidNamespace>> getKeysAndNamespaces(SavepointRuntimeContext context) {
            return CloseableIterator.empty();
        }

        @Override public void processElement(Object key, VoidNamespace namespace, Collector<Void> out) {
            throw new IllegalStateException("no keys were offered");
        }
    }
}
