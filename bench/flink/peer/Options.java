package peer;

import java.io.Serializable;
import java.util.HashMap;

/** The command line, as NAME=VALUE pairs. */
final class Options implements Serializable {
    private final HashMap<String, String> values = new HashMap<>();

    Options(String[] arguments) {
        for (String argument : arguments) {
            String[] pair = argument.split("=", 2);
            values.put(pair[0], pair[1]);
        }
    }

    boolean has(String name) {
        return values.containsKey(name);
    }

    String text(String name) {
        if (!has(name)) throw new IllegalArgumentException("missing argument " + name + "=VALUE");
        return values.get(name);
    }

    String text(String name, String fallback) {
        return values.getOrDefault(name, fallback);
    }

    long number(String name) {
        return Long.parseLong(text(name));
    }

    long number(String name, long fallback) {
        return has(name) ? number(name) : fallback;
    }
}
