package weir.importer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.LinkedOptionalMapSerializer;

/** What a savepoint says of a class, and a serializer that needs no more than that. See {@link StandIns}. */
public abstract class Layout extends TypeSerializer<Object> implements TypeSerializerSnapshot<Object> {
    /** Reads a POJO or a Java record as a {@link Struct}. */
    public static class OfPojo extends Layout {
        private static final int IS_NULL = 1;
        private static final int NO_SUBCLASS = 2;

        private String className;
        private final List<String> names = new ArrayList<>();
        private final List<TypeSerializer<Object>> serializers = new ArrayList<>();

        @Override public int getCurrentVersion() {
            return 2;
        }

        @Override void read(DataInputView in, ClassLoader classes) throws IOException {
            className = in.readUTF();
            LinkedOptionalMapSerializer.readOptionalMap(in, (frame, name) -> names.add(name), (frame, name) ->
                    serializers.add(TypeSerializerSnapshot.readVersionedSnapshot(frame, classes).restoreSerializer()));
            if (names.size() != serializers.size())
                throw new IOException(className + " lost a field since its state was last used; let the Java job use that state first");
            for (int listOfSubclasses = 0; listOfSubclasses < 2; listOfSubclasses++)
                LinkedOptionalMapSerializer.readOptionalMap(in, (frame, name) -> name, (frame, name) -> name);
        }

        @Override public Object deserialize(DataInputView in) throws IOException {
            int flags = in.readByte();
            if (flags == IS_NULL) return null;
            if (flags != NO_SUBCLASS) throw new Misfit("it holds a subclass of " + className + ", and records have none", Values.REWRITE);
            Object[] values = new Object[names.size()];
            for (int i = 0; i < values.length; i++) values[i] = in.readBoolean() ? null : serializers.get(i).deserialize(in);
            return new Struct(className, names, values);
        }

        @Override public void serialize(Object struct, DataOutputView out) throws IOException {
            out.writeByte(struct == null ? IS_NULL : NO_SUBCLASS);
            for (int i = 0; struct != null && i < names.size(); i++) {
                Object value = ((Struct) struct).values[i];
                out.writeBoolean(value == null);
                if (value != null) serializers.get(i).serialize(value, out);
            }
        }

        @Override public int getLength() {
            return -1;
        }
    }

    /** Reads a constant as its name. */
    public static class OfEnum extends Layout {
        private final List<String> names = new ArrayList<>();

        @Override public int getCurrentVersion() {
            return 3;
        }

        @Override void read(DataInputView in, ClassLoader classes) throws IOException {
            in.readUTF();
            for (int left = in.readInt(); left > 0; left--) names.add(in.readUTF());
        }

        @Override public Object deserialize(DataInputView in) throws IOException {
            return names.get(in.readInt());
        }

        @Override public void serialize(Object name, DataOutputView out) throws IOException {
            out.writeInt(names.indexOf(name));
        }

        @Override public int getLength() {
            return Integer.BYTES;
        }
    }

    abstract void read(DataInputView in, ClassLoader classes) throws IOException;

    @Override public void readSnapshot(int version, DataInputView in, ClassLoader classes) throws IOException {
        if (version != getCurrentVersion()) throw new IOException(getClass().getName() + " has the unknown version " + version);
        read(in, classes);
    }

    @Override public void writeSnapshot(DataOutputView out) {
        throw new UnsupportedOperationException("an import writes no snapshot of Flink's");
    }

    @Override public TypeSerializer<Object> restoreSerializer() { return this; }

    @Override public TypeSerializerSnapshot<Object> snapshotConfiguration() { return this; }

    @Override public TypeSerializerSchemaCompatibility<Object> resolveSchemaCompatibility(TypeSerializerSnapshot<Object> old) {
        return TypeSerializerSchemaCompatibility.compatibleAsIs();
    }

    @Override public boolean isImmutableType() { return true; }

    @Override public TypeSerializer<Object> duplicate() { return this; }

    @Override public Object createInstance() { return null; }

    @Override public Object copy(Object from) { return from; }

    @Override public Object copy(Object from, Object reuse) { return from; }

    @Override public void copy(DataInputView in, DataOutputView out) throws IOException { serialize(deserialize(in), out); }

    @Override public Object deserialize(Object reuse, DataInputView in) throws IOException { return deserialize(in); }

    @Override public boolean equals(Object other) { return this == other; }

    @Override public int hashCode() { return System.identityHashCode(this); }
}
