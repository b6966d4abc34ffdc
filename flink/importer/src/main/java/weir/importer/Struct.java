package weir.importer;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The fields of a Java object, without its class. */
final class Struct {
    final String className;
    final List<String> names;
    final Object[] values;

    Struct(String className, List<String> names, Object[] values) {
        this.className = className;
        this.names = names;
        this.values = values;
    }

    /** For what Kryo or the job's own serializer has read. Transient fields count, since a serializer may have filled them. */
    static Struct of(Object object) {
        List<String> names = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        for (Class<?> type = object.getClass(); type != Object.class; type = type.getSuperclass()) {
            if (type.getModule().isNamed() && !type.getName().equals("java.lang.Record"))
                throw new Misfit("Weir has no type for a " + type.getName(), Values.REWRITE);
            for (Field field : type.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || field.isSynthetic()) continue;
                field.setAccessible(true);
                names.add(field.getName());
                try {
                    values.add(field.get(object));
                } catch (IllegalAccessException failure) {
                    throw new IllegalStateException(failure);
                }
            }
        }
        return new Struct(object.getClass().getName(), names, values.toArray());
    }

    @Override public boolean equals(Object other) {
        return other instanceof Struct && Arrays.deepEquals(values, ((Struct) other).values);
    }

    @Override public int hashCode() {
        return Arrays.deepHashCode(values);
    }

    @Override public String toString() {
        return Arrays.deepToString(values);
    }
}
