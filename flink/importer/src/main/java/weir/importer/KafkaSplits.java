package weir.importer;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.runtime.checkpoint.OperatorState;

/** The place of a KafkaSource in each partition. It reads the connector's stored forms, so that its jar is not needed. */
final class KafkaSplits {
    static final String READER_STATE = "SourceReaderState";
    static final long EARLIEST = -2; // librdkafka's number for it too.
    static final long UNKNOWN = -1;

    private static final int ASSIGNED = 0;

    /** The next offset to read, by topic and partition. Below 0 and not EARLIEST, the savepoint does not say. */
    final Map<String, Map<Integer, Long>> next = new TreeMap<>();

    /** Empty if the operator is something else. */
    static Optional<KafkaSplits> of(OperatorState operator, Collection<SavedList> lists) {
        if (operator.getCoordinatorState() == null) return Optional.empty();
        KafkaSplits splits = new KafkaSplits();
        try {
            splits.readEnumerator(open(operator.getCoordinatorState().getData()));
            for (SavedList list : lists) {
                expect(list.name.equals(READER_STATE) && list.failure == null);
                for (List<Object> items : list.bySubtask)
                    for (Object item : items) {
                        DataInputStream in = open((byte[]) item);
                        expect(in.readInt() == 0);
                        splits.readSplit(open(sized(in)), false);
                    }
            }
        } catch (IOException anotherSource) {
            return Optional.empty();
        }
        return splits.next.isEmpty() ? Optional.empty() : Optional.of(splits);
    }

    /** The readers' offsets come later, and replace these. A partition that was assigned and is with no reader has finished. */
    private void readEnumerator(DataInputStream coordinator) throws IOException {
        coordinator.readInt();
        int version = coordinator.readInt();
        expect(version >= 1 && version <= 3);
        DataInputStream in = open(sized(coordinator));
        int count = in.readInt();
        expect(version < 3 || in.readInt() == 0);
        for (int i = 0; i < count; i++) {
            if (version == 3) {
                byte[] split = sized(in);
                readSplit(open(split), in.readInt() == ASSIGNED);
            } else {
                put(in.readUTF(), in.readInt(), UNKNOWN);
                if (version == 2) in.readInt();
            }
        }
        expect(in.available() == (version == 1 ? 0 : 1));
    }

    private void readSplit(DataInputStream in, boolean hasFinished) throws IOException {
        String topic = in.readUTF();
        int partition = in.readInt();
        long start = in.readLong();
        long stop = in.readLong();
        expect(in.available() == 0);
        put(topic, partition, hasFinished ? Math.max(stop, UNKNOWN) : start);
    }

    private void put(String topic, int partition, long offset) throws IOException {
        expect(topic.matches("[A-Za-z0-9._-]+") && partition >= 0);
        next.computeIfAbsent(topic, unused -> new TreeMap<>()).put(partition, offset);
    }

    private static byte[] sized(DataInputStream in) throws IOException {
        int size = in.readInt();
        expect(size >= 0 && size <= in.available());
        return in.readNBytes(size);
    }

    private static DataInputStream open(byte[] bytes) {
        return new DataInputStream(new ByteArrayInputStream(bytes));
    }

    private static void expect(boolean holds) throws IOException {
        if (!holds) throw new IOException("it is not the state of a KafkaSource");
    }
}
