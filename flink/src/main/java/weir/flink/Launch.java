package weir.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The job's options and stages, as native/launch.c has checked and planned them. */
final class Launch {
    static final class Stage {
        final String name;
        final Set<Integer> feeders = new TreeSet<>();
        boolean single;
        boolean keyed;

        Stage(String name) {
            this.name = name;
        }
    }

    /** Weir's own facts, and every configuration key that the arguments set. */
    final Map<String, String> facts = new HashMap<>();
    final List<Stage> stages = new ArrayList<>();
    final List<String> notes = new ArrayList<>();

    /** Fails if the job could not take over `snapshot`, which may be null. A `parallelism` of 0 leaves the arguments'. */
    Launch(List<String> arguments, int parallelism, String snapshot) {
        List<String> words = Native.split(Native.describe(Native.join(arguments), parallelism, Native.text(snapshot)));
        for (int i = 0; i < words.size(); i += 2) take(words.get(i), words.get(i + 1));
    }

    private void take(String name, String value) {
        Stage last = stages.isEmpty() ? null : stages.get(stages.size() - 1);
        switch (name) {
            case "note": notes.add(value); break;
            case "stage": stages.add(new Stage(value)); break;
            case "single": last.single = true; break;
            case "keyed": last.keyed = true; break;
            case "from": last.feeders.add(Integer.valueOf(value)); break;
            default: facts.put(name, value);
        }
    }

    boolean is(String fact) {
        return facts.get(fact).equals("1");
    }
}
