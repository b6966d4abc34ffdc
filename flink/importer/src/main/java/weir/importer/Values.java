package weir.importer;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiPredicate;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.runtime.state.ttl.TtlValue;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** Turns the Java values of one state into JSON of the job's types. Throws {@link Misfit} rather than change one. */
final class Values {
    static final String REWRITE = "Have the Java job copy it into a state of primitives, strings or POJOs first";

    private static final JsonNodeFactory JSON = JsonNodeFactory.instance;
    private static final int DECIMAL_DIGITS = 35;
    private static final List<BiPredicate<Job.Field, String>> MATCHES = List.of(
            (field, name) -> name.equals(field.name),
            (field, name) -> name.equals(field.formerly),
            (field, name) -> letters(name).equals(letters(field.name)));

    private final String subject;
    private final Report report;
    /** For a record and a class, which of the class's fields each of the record's takes, or -1. */
    private final Map<List<Object>, int[]> pairings = new HashMap<>();

    Values(String subject, Report report) {
        this.subject = subject;
        this.report = report;
    }

    JsonNode key(Job.Type type, Object key) {
        try {
            return convert(type, key, true);
        } catch (Misfit misfit) {
            throw misfit.in("key");
        }
    }

    /** A value or an element of a list. */
    JsonNode item(Job.State state, Object saved) {
        ObjectNode cell = cell(state, saved);
        return state.ttlClock != null ? cell : cell.get("value");
    }

    JsonNode entry(Job.State state, Object key, Object saved) {
        return cell(state, saved).set("key", key(state.key, key));
    }

    private ObjectNode cell(Job.State state, Object saved) {
        if ("event".equals(state.ttlClock))
            throw new Misfit("its TTL is in event time, which Flink does not stamp",
                    "Import with a TTL in processing time. A later restore can change the clock");
        ObjectNode cell = JSON.objectNode();
        if (saved instanceof TtlValue) {
            if (state.ttlClock != null) cell.put("stamp", ((TtlValue<?>) saved).getLastAccessTimestamp());
            else report.unclaimed(subject, "it has the stamps of a TTL, and the job gives it none",
                    "Give it the Java job's TTL with .ttl, or what has expired comes back for good");
            saved = ((TtlValue<?>) saved).getUserValue();
        } else if (state.ttlClock != null) {
            report.note(subject, "it had no TTL, so that starts now");
        }
        return cell.set("value", convert(state.type, saved, false));
    }

    private JsonNode convert(Job.Type type, Object value, boolean isKey) {
        if (type.inner != null) return value == null ? JSON.nullNode() : convert(type.inner, value, isKey);
        if (value == null) throw new Misfit("it holds a null", "Declare it as optional(" + type.name + ")");
        if (value instanceof StandIns.Absent)
            throw new Misfit("Kryo wrote it, and needs the class " + value.getClass().getName(), "Name the Java job's jar with --jar");
        if (value instanceof Collection || value instanceof Map || (value.getClass().isArray() && !(value instanceof byte[])))
            throw new Misfit("it holds a collection inside a value, and Weir has those only as list and map state", REWRITE);
        JsonNode node = type.fields != null ? record(type, value, isKey) : scalar(type.name, value);
        if (node != null) return node;
        String found = value instanceof Struct ? ((Struct) value).className : value.getClass().getSimpleName();
        throw new Misfit("it holds a " + found + ", and the job declares " + type.name, "Declare a type that holds it");
    }

    /** Null if the types do not go together. */
    private JsonNode scalar(String type, Object value) {
        switch (type) {
            case "bool": return value instanceof Boolean ? JSON.booleanNode((Boolean) value) : null;
            case "int32": return isInteger(value) ? integer(value, Integer.SIZE, type) : null;
            case "int64": return isInteger(value) ? integer(value, Long.SIZE, type) : null;
            case "double": return isFloating(value) ? JSON.textNode(Double.toString(((Number) value).doubleValue())) : null;
            case "decimal": return value instanceof BigDecimal || isInteger(value) || isFloating(value) ? decimal((Number) value) : null;
            case "time": return isInteger(value) ? integer(value, Long.SIZE, type) : time(value);
            case "string": return string(value);
            case "bytes": return value instanceof byte[] ? JSON.binaryNode((byte[]) value) : null;
            default: throw new IllegalArgumentException("the job has the unknown type " + type);
        }
    }

    private static boolean isInteger(Object value) {
        return value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte
                || value instanceof BigInteger;
    }

    private static boolean isFloating(Object value) {
        return value instanceof Double || value instanceof Float;
    }

    private static JsonNode integer(Object value, int bits, String type) {
        BigInteger number = value instanceof BigInteger ? (BigInteger) value : BigInteger.valueOf(((Number) value).longValue());
        if (number.bitLength() < bits) return JSON.numberNode(number.longValue());
        throw new Misfit("it holds a number too large for " + type, "Declare a wider type");
    }

    private JsonNode decimal(Number number) {
        if (isFloating(number) && !Double.isFinite(number.doubleValue()))
            throw new Misfit("it holds NaN or an infinity", "Declare it as double");
        if (isFloating(number)) report.note(subject, "floating-point numbers become decimals as Java prints them, rounding errors included");
        BigDecimal decimal = number instanceof BigDecimal ? (BigDecimal) number : new BigDecimal(number.toString());
        if (decimal.scale() > DECIMAL_DIGITS || (long) decimal.precision() - Math.min(decimal.scale(), 0) > DECIMAL_DIGITS)
            throw new Misfit("it holds a number of more than " + DECIMAL_DIGITS + " digits", "Have the Java job round it first");
        return JSON.textNode(decimal.toPlainString());
    }

    private static JsonNode time(Object value) {
        if (value instanceof Timestamp) return time(((Timestamp) value).toInstant());
        if (value instanceof Date) return JSON.numberNode(((Date) value).getTime());
        if (!(value instanceof Instant)) return null;
        if (((Instant) value).getNano() % 1_000_000 != 0)
            throw new Misfit("it holds a time finer than a millisecond", "Declare it as string, or have the Java job round it first");
        return JSON.numberNode(((Instant) value).toEpochMilli());
    }

    private static JsonNode string(Object value) {
        if (value instanceof Enum) return JSON.textNode(((Enum<?>) value).name());
        if (value instanceof Timestamp) return string(((Timestamp) value).toInstant());
        if (!(value instanceof String || value instanceof Character || value instanceof UUID
                || value.getClass().getPackageName().equals("java.time"))) return null;
        String text = value.toString();
        if (text.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE))
            throw new Misfit("it holds half of a surrogate pair, which UTF-8 cannot", "Have the Java job repair that text first");
        return JSON.textNode(text);
    }

    private JsonNode record(Job.Type type, Object value, boolean isKey) {
        if (value instanceof Tuple) {
            Tuple tuple = (Tuple) value;
            if (tuple.getArity() != type.fields.size()) return null;
            ObjectNode record = JSON.objectNode();
            for (int i = 0; i < tuple.getArity(); i++) put(record, type.fields.get(i), tuple.getField(i), isKey);
            return record;
        }
        if (!(value instanceof Struct) && value.getClass().getModule().isNamed()) return null;
        Struct struct = value instanceof Struct ? (Struct) value : Struct.of(value);
        int[] sources = pairings.computeIfAbsent(List.of(type, struct.names, isKey), unused -> pair(type, struct, isKey));
        ObjectNode record = JSON.objectNode();
        for (int i = 0; i < sources.length; i++)
            if (sources[i] >= 0) put(record, type.fields.get(i), struct.values[sources[i]], isKey);
        return record;
    }

    private void put(ObjectNode record, Job.Field field, Object value, boolean isKey) {
        try {
            record.set(field.name, convert(field.type, value, isKey));
        } catch (Misfit misfit) {
            throw misfit.in("field '" + field.name + "'");
        }
    }

    private int[] pair(Job.Type type, Struct struct, boolean isKey) {
        int[] sources = new int[type.fields.size()];
        boolean[] taken = new boolean[struct.names.size()];
        Arrays.fill(sources, -1);
        for (BiPredicate<Job.Field, String> match : MATCHES)
            for (int i = 0; i < sources.length; i++)
                for (int source = 0; sources[i] < 0 && source < taken.length; source++) {
                    if (taken[source] || !match.test(type.fields.get(i), struct.names.get(source))) continue;
                    sources[i] = source;
                    taken[source] = true;
                }
        for (int source = 0; source < taken.length; source++) {
            if (taken[source]) continue;
            String name = struct.names.get(source);
            String problem = struct.className + " has a field '" + name + "', and " + type.name + " has none";
            String remedy = "Add it, or give its new name .formerly = \"" + name + "\"";
            if (isKey) report.refuse(subject, problem, remedy);
            else report.unclaimed(subject, problem, remedy);
        }
        for (int i = 0; i < sources.length; i++) {
            if (sources[i] >= 0) continue;
            Job.Field field = type.fields.get(i);
            String problem = type.name + " has a field '" + field.name + "', and " + struct.className + " has none";
            if (field.type.inner != null && !isKey) report.note(subject, problem + ", so it is absent");
            else report.refuse(subject, problem, "Give it .formerly with the Java field's name" + (isKey ? "" : ", or make it optional"));
        }
        return sources;
    }

    /** So that userId is user_id. */
    private static String letters(String name) {
        return name.replace("_", "").toLowerCase(Locale.ROOT);
    }
}
