package weir.importer;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot.CommonSerializerKeys;
import org.apache.flink.runtime.state.ttl.TtlAwareSerializer;
import org.apache.flink.util.ExceptionUtils;

/** The move of one operator of Flink's into one of the job's: what its keyed state and its operator state share. */
final class Transfer {
    final Job.Operator target;
    final Lines lines;
    final Report report;
    final StandIns classes;
    private final Map<Job.State, String> claimed = new HashMap<>();

    Transfer(Job.Operator target, Lines lines, Report report, StandIns classes) {
        this.target = target;
        this.lines = lines;
        this.report = report;
        this.classes = classes;
    }

    String subject() {
        return "operator '" + target.uid + "'";
    }

    String subject(String state) {
        return "state '" + state + "' of " + subject();
    }

    /** The job's state for one of Flink's that holds something, or null once the user has been told why there is none. */
    Job.State claim(String name, String kind) {
        Job.State state = target.claimant(name).orElse(null);
        if (state == null) {
            String others = target.states.stream().map(other -> "'" + other.name + "'").collect(Collectors.joining(", "));
            report.unclaimed(subject(name), "the job does not have it", "Declare it as " + kind + " state"
                    + (others.isEmpty() ? "" : ", or add .formerly = \"" + name + "\" to one of " + others));
            return null;
        }
        String first = claimed.computeIfAbsent(state, unused -> name);
        if (!first.equals(name))
            report.refuse(subject(state.name), "it claims both '" + first + "' and '" + name + "'", "Take its .formerly away");
        else if (!state.kind.equals(kind))
            report.refuse(subject(name), "its kind is " + kind + " in Flink and " + state.kind + " in the job", "Declare the same kind");
        else
            return state;
        return null;
    }

    void noteEmptyStates() {
        for (Job.State state : target.states)
            if (!claimed.containsKey(state)) report.note(subject(state.name), "the savepoint has nothing for it, so it starts empty");
    }

    void refuse(String subject, Throwable failure, String example) {
        Misfit misfit = ExceptionUtils.findThrowable(failure, Misfit.class).orElse(null);
        if (misfit != null) report.refuse(subject, misfit.getMessage(), example, misfit.remedy);
        else report.refuse(subject, "it cannot be read", example + " (" + rootOf(failure) + ")", classes.remedy());
    }

    static Throwable rootOf(Throwable failure) {
        return failure.getCause() != null ? rootOf(failure.getCause()) : failure;
    }

    static TypeSerializer<?> serializer(StateMetaInfoSnapshot state, CommonSerializerKeys part) {
        TypeSerializer<?> serializer = state.getTypeSerializerSnapshot(part).restoreSerializer();
        return serializer instanceof TtlAwareSerializer ? ((TtlAwareSerializer<?, ?>) serializer).getOriginalTypeSerializer() : serializer;
    }
}
