package weir.importer;

import java.io.IOException;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.state.api.runtime.OperatorIDGenerator;

/** Finds a place in the job for each operator of a savepoint. All that holds data is either written or reported. */
final class Importer {
    private static final int LEAST_KEY_GROUPS = 128;
    private static final Set<String> SINK_STATES = Set.of("writer_raw_states", "streaming_committer_raw_states", "bucket-states");

    private final Job job;
    private final Report report;
    private final Lines lines;
    private final ClassLoader jobClasses;
    private final String scratch;
    private final Map<Job.Operator, OperatorState> claimed = new HashMap<>();

    Importer(Job job, Report report, ClassLoader jobClasses, String scratch) throws IOException {
        this.job = job;
        this.report = report;
        this.jobClasses = jobClasses;
        this.scratch = scratch;
        lines = new Lines(report);
    }

    void run(CheckpointMetadata savepoint) {
        Collection<OperatorState> operators = savepoint.getOperatorStates();
        lines.begin(job.name, operators.stream().filter(Importer::isKeyed).map(OperatorState::getMaxParallelism)
                .reduce(LEAST_KEY_GROUPS, Math::max));
        if (!savepoint.getMasterStates().isEmpty())
            report.unclaimed("the savepoint", "it has the state of checkpoint hooks", "Weir has no such hooks");
        // Those that take long to read come last, so that the user hears of the others at once.
        operators.stream()
                .sorted(Comparator.comparing((OperatorState saved) -> isKeyed(saved) && claimant(saved).isPresent()).thenComparing(Importer::subject))
                .forEachOrdered(this::take);
        for (Job.Operator operator : job.operators) {
            if (claimed.containsKey(operator)) continue;
            String subject = "operator '" + operator.uid + "'";
            if (operator.topic != null)
                report.note(subject, "the savepoint has no offsets of topic '" + operator.topic + "', so it begins where its `start` option says");
            else if (!operator.isEndpoint && (operator.key != null || !operator.states.isEmpty()))
                report.note(subject, "the savepoint has nothing for it, so it starts empty");
        }
        lines.end();
    }

    private void take(OperatorState saved) {
        String subject = subject(saved);
        StandIns classes = new StandIns(jobClasses);
        Transfer transfer = claimant(saved).map(target -> new Transfer(target, lines, report, classes)).orElse(null);
        if (saved.isFullyFinished())
            report.unclaimed(subject, "it had finished, so Flink kept neither its state nor its place", "Take the savepoint while it runs");
        for (OperatorSubtaskState subtask : saved.getStates()) {
            if (subtask.getInputChannelState().hasState() || subtask.getResultSubpartitionState().hasState())
                report.refuse(subject, "an unaligned checkpoint holds records that were on their way to it", "Take a savepoint");
            if (subtask.getRawOperatorState().hasState())
                report.unclaimed(subject, "it has raw operator state", "Only the Java operator that wrote it can read it");
        }
        try {
            Collection<SavedList> lists = SavedList.of(saved, classes);
            Optional<KafkaSplits> kafka = KafkaSplits.of(saved, lists);
            if (kafka.isPresent())
                kafka.get().next.forEach((topic, offsets) -> takeOffsets(saved, topic, offsets));
            else if (saved.getCoordinatorState() != null)
                report.unclaimed(subject, "it has the place of a source other than Kafka, or another coordinator's state",
                        "Give Weir only the input that Flink has not read");
            else if (transfer != null)
                takeState(saved, lists, transfer);
            else if (isKeyed(saved) || !lists.isEmpty())
                reportUnclaimed(saved, lists);
        } catch (Exception | LinkageError failure) {
            if (transfer != null) transfer.refuse(subject, failure, "");
            else report.unclaimed(subject, "the job has no such uid, and it cannot be read (" + Transfer.rootOf(failure) + ")", classes.remedy());
        }
    }

    private void takeState(OperatorState saved, Collection<SavedList> lists, Transfer transfer) throws Exception {
        if (!isKeyed(saved) && lists.isEmpty() || !claim(transfer.target, saved)) return;
        ObjectNode line = lines.of(transfer.target).put("instance", 0);
        ObjectNode states = line.putObject("state");
        for (SavedList list : lists) list.addTo(states, transfer);
        if (!states.isEmpty()) lines.write(line);
        if (isKeyed(saved)) new KeyedState(saved, transfer).write(scratch);
        if (!report.hasRefused()) transfer.noteEmptyStates();
    }

    private void reportUnclaimed(OperatorState saved, Collection<SavedList> lists) {
        if (!isKeyed(saved) && lists.stream().allMatch(list -> SINK_STATES.contains(list.name))) {
            report.unclaimed(subject(saved), "it has the transactions or open files of a sink",
                    "If the savepoint is from `flink stop`, that has committed them, and nothing is lost with it");
            return;
        }
        String holdings = isKeyed(saved) ? "keyed state" : lists.stream().map(list -> "'" + list.name + "'").collect(Collectors.joining(", ", "state ", ""));
        String name = saved.getOperatorUid().orElse(saved.getOperatorID().toHexString());
        report.unclaimed(subject(saved), "it holds " + holdings + ", and the job has no such uid",
                "Give the operator that should have it .formerly = \"" + name + "\"");
    }

    /** An input takes the offsets of its topic. Uids decide only among several inputs of one topic. */
    private void takeOffsets(OperatorState saved, String topic, Map<Integer, Long> offsets) {
        String subject = "offsets of topic '" + topic + "' in " + subject(saved);
        List<Job.Operator> inputs = job.operators.stream().filter(input -> topic.equals(input.topic)).collect(Collectors.toList());
        Job.Operator input = inputs.size() == 1 ? inputs.get(0) : inputs.stream().filter(one -> claims(one, saved)).findFirst().orElse(null);
        if (input == null) {
            report.unclaimed(subject, inputs.isEmpty() ? "no input of the job reads that topic" : "several inputs of the job read that topic",
                    inputs.isEmpty() ? "Name it after the job, as in --input kafka://HOST:PORT/" + topic : "Give one of them that source's uid");
            return;
        }
        if (!claim(input, saved)) return;
        ObjectNode line = lines.of(input).put("instance", 0);
        ArrayNode list = line.putObject("state").putArray("kafka-offsets");
        offsets.forEach((partition, next) -> {
            boolean isKnown = next >= 0 || next == KafkaSplits.EARLIEST;
            if (!isKnown)
                report.unclaimed(subject, "partition " + partition + " has a rule for where to start or stop, in place of an offset",
                        "Take the savepoint while Flink is reading it. Without its place, Weir reads it from its earliest record");
            // Flink does not save the cluster's id.
            list.addObject().put("cluster", "").put("topic", topic).put("partition", partition).put("next", isKnown ? next : KafkaSplits.EARLIEST);
        });
        lines.write(line);
    }

    /** Declares the operator, with the job's types. */
    private boolean claim(Job.Operator target, OperatorState saved) {
        OperatorState other = claimed.putIfAbsent(target, saved);
        if (other != null) {
            report.refuse("operator '" + target.uid + "'", "it would get the state of both " + subject(other) + " and " + subject(saved),
                    "Give the job an operator for each");
            return false;
        }
        ObjectNode line = lines.of(target);
        line.putObject("declares").putArray("states");
        if (!target.isEndpoint) lines.write(line);
        return true;
    }

    private Optional<Job.Operator> claimant(OperatorState saved) {
        return job.operators.stream().filter(operator -> !operator.isEndpoint && claims(operator, saved))
                .min(Comparator.comparing(operator -> !names(operator.uid, saved)));
    }

    private static boolean claims(Job.Operator operator, OperatorState saved) {
        return names(operator.uid, saved) || (operator.formerly != null && names(operator.formerly, saved));
    }

    /** An operator that had no uid is named by its id. */
    private static boolean names(String uid, OperatorState saved) {
        return OperatorIDGenerator.fromUid(uid).equals(saved.getOperatorID()) || uid.equals(saved.getOperatorID().toHexString());
    }

    private static boolean isKeyed(OperatorState saved) {
        return saved.getStates().stream().anyMatch(subtask -> subtask.getManagedKeyedState().hasState() || subtask.getRawKeyedState().hasState());
    }

    private static String subject(OperatorState saved) {
        return saved.getOperatorUid().map(uid -> "operator '" + uid + "'").orElseGet(() ->
                "operator " + saved.getOperatorID().toHexString() + saved.getOperatorName().map(name -> " (" + name + ")").orElse(""));
    }
}
