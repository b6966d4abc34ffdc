package weir.importer;

import java.io.IOException;
import java.util.Locale;
import java.util.function.Consumer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.ListSerializer;
import org.apache.flink.api.common.typeutils.base.MapSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;
import org.apache.flink.runtime.state.KeyValueStateIterator;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot.CommonOptionsKeys;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot.CommonSerializerKeys;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.streaming.api.operators.TimerSerializer;

/** Writes a line for each value, map entry and timer of an operator, and for each run of a list's elements. */
final class KeyedState {
    private static final int ELEMENTS_IN_A_LINE = 1000;
    private static final String WINDOWS = "Weir keeps windows and joins in its own way, so let them close first, with `flink stop --drain`";
    private static final Consumer<KeyValueStateIterator> REPORTED = entry -> {};

    private interface Reader {
        void read() throws IOException;
    }

    private final Transfer transfer;
    private final KeyedScan scan;
    private final Values keys;
    private final int groupBytes;
    private final DataInputDeserializer keyBytes = new DataInputDeserializer();
    private final DataInputDeserializer valueBytes = new DataInputDeserializer();
    private Object key;

    KeyedState(OperatorState operator, Transfer transfer) throws IOException {
        this.transfer = transfer;
        scan = new KeyedScan(operator, transfer.classes);
        keys = new Values(transfer.subject(), transfer.report);
        groupBytes = CompositeKeySerializationUtils.computeRequiredBytesInKeyGroupPrefix(operator.getMaxParallelism());
    }

    void write(String scratch) throws Exception {
        scan.run(scratch, saved -> saved.getBackendStateType() == StateMetaInfoSnapshot.BackendStateType.PRIORITY_QUEUE
                ? timers(saved) : state(saved));
    }

    private Consumer<KeyValueStateIterator> timers(StateMetaInfoSnapshot saved) {
        boolean isEventTime = saved.getName().startsWith("_timer_state/event_");
        String domain = isEventTime ? "event" : "processing";
        String subject = domain + "-time timers of " + transfer.subject();
        var serializer = (TimerSerializer<?, ?>) Transfer.serializer(saved, CommonSerializerKeys.VALUE_SERIALIZER);
        if (!saved.getName().endsWith("_user-timers") || !(serializer.getNamespaceSerializer() instanceof VoidNamespaceSerializer)) {
            transfer.report.unclaimed(subject, "they belong to a window or another of Flink's own operators", WINDOWS);
            return REPORTED;
        }
        if (!(isEventTime ? transfer.target.eventTimers : transfer.target.processingTimers)) {
            transfer.report.unclaimed(subject, "nothing in the job handles them", "Set .on_" + domain + "_time");
            return REPORTED;
        }
        return visitor(subject, () -> {
            var timer = serializer.deserialize(keyBytes);
            key = timer.getKey();
            ObjectNode line = line();
            line.putObject("timers").putArray(domain).add(timer.getTimestamp());
            transfer.lines.write(line);
        });
    }

    private Consumer<KeyValueStateIterator> state(StateMetaInfoSnapshot saved) {
        String subject = transfer.subject(saved.getName());
        if (!(Transfer.serializer(saved, CommonSerializerKeys.NAMESPACE_SERIALIZER) instanceof VoidNamespaceSerializer)) {
            transfer.report.unclaimed(subject, "it belongs to open windows", WINDOWS);
            return REPORTED;
        }
        Job.State state = transfer.claim(saved.getName(), saved.getOption(CommonOptionsKeys.KEYED_STATE_TYPE).toLowerCase(Locale.ROOT));
        if (state == null) return REPORTED;
        TypeSerializer<?> serializer = Transfer.serializer(saved, CommonSerializerKeys.VALUE_SERIALIZER);
        Values values = new Values(subject, transfer.report);
        return visitor(subject, () -> {
            key = scan.keySerializer.deserialize(keyBytes);
            VoidNamespaceSerializer.INSTANCE.deserialize(keyBytes);
            if (state.kind.equals("list")) writeList(state, ((ListSerializer<?>) serializer).getElementSerializer(), values);
            else if (state.kind.equals("map")) writeEntry(state, (MapSerializer<?, ?>) serializer, values);
            else writeValue(state, serializer, values);
        });
    }

    private void writeValue(Job.State state, TypeSerializer<?> serializer, Values values) throws IOException {
        ObjectNode line = line();
        line.putObject("state").set(state.name, values.item(state, serializer.deserialize(valueBytes)));
        transfer.lines.write(line);
    }

    private void writeEntry(Job.State state, MapSerializer<?, ?> serializer, Values values) throws IOException {
        ObjectNode line = line();
        Object mapKey = serializer.getKeySerializer().deserialize(keyBytes);
        Object value = valueBytes.readBoolean() ? null : serializer.getValueSerializer().deserialize(valueBytes);
        if (value == null) valueBytes.skipBytes(valueBytes.available()); // Some writers serialize the null as well.
        line.putObject("state").putArray(state.name).add(values.entry(state, mapKey, value));
        transfer.lines.write(line);
    }

    private void writeList(Job.State state, TypeSerializer<?> serializer, Values values) throws IOException {
        while (valueBytes.available() > 0) {
            ObjectNode line = line();
            ArrayNode elements = line.putObject("state").putArray(state.name);
            while (valueBytes.available() > 0 && elements.size() < ELEMENTS_IN_A_LINE) {
                elements.add(values.item(state, serializer.deserialize(valueBytes)));
                if (valueBytes.available() > 0) valueBytes.readByte(); // A delimiter.
            }
            transfer.lines.write(line);
        }
    }

    private ObjectNode line() {
        if (transfer.target.key == null) throw new Misfit("it is keyed, and the job's operator is not", "Put a weir_key_by before that");
        return transfer.lines.of(transfer.target).set("key", keys.key(transfer.target.key, key));
    }

    private Consumer<KeyValueStateIterator> visitor(String subject, Reader reader) {
        return entry -> {
            keyBytes.setBuffer(entry.key(), groupBytes, entry.key().length - groupBytes);
            valueBytes.setBuffer(entry.value());
            key = null;
            try {
                reader.read();
                if (keyBytes.available() + valueBytes.available() != 0) throw new IOException("an entry is longer than its type");
            } catch (IOException | RuntimeException | LinkageError failure) {
                transfer.refuse(subject, failure, key == null ? "" : ", as for the key " + key);
            }
        };
    }
}
