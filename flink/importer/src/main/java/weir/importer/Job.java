package weir.importer;

import java.util.List;
import java.util.Optional;

/** The Weir job that is to have the state, as src/cli/state/import_job.c describes it. Absent members are null. */
final class Job {
    public String name;
    public List<Operator> operators;

    static final class Operator {
        public String uid;
        public String formerly;
        public String topic; // Of a Kafka input.
        public boolean isEndpoint;
        public Type key;
        public boolean eventTimers;
        public boolean processingTimers;
        public List<State> states;

        Optional<State> claimant(String name) {
            return states.stream().filter(state -> state.name.equals(name)).findFirst()
                    .or(() -> states.stream().filter(state -> name.equals(state.formerly)).findFirst());
        }
    }

    static final class State {
        public String name;
        public String formerly;
        public String kind;
        public String ttlClock;
        public Type key;
        public Type type;
    }

    /** A scalar has only a name, an optional has `inner`, and a record has `fields`. */
    static final class Type {
        public String name;
        public Type inner;
        public List<Field> fields;
    }

    static final class Field {
        public String name;
        public String formerly;
        public Type type;
    }
}
