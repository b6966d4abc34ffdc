package weir.importer;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tells the user of each thing once, as soon as it is found, since reading the rest may take hours. */
final class Report {
    private final boolean dropsUnclaimed;
    private final Set<List<String>> told = new HashSet<>();
    private boolean hasRefused;

    Report(boolean dropsUnclaimed) {
        this.dropsUnclaimed = dropsUnclaimed;
    }

    boolean hasRefused() {
        return hasRefused;
    }

    void note(String subject, String fact) {
        if (told.add(List.of(subject, fact))) System.err.println("weir: " + subject + ": " + fact);
    }

    void refuse(String subject, String problem, String remedy) {
        refuse(subject, problem, "", remedy);
    }

    /** Of many values with one problem, only the first `example` is shown. */
    void refuse(String subject, String problem, String example, String remedy) {
        hasRefused = true;
        if (told.add(List.of(subject, problem))) System.err.println("  - " + subject + ": " + problem + example + ".\n    " + remedy + ".");
    }

    /** Saved data that the job has no place for. */
    void unclaimed(String subject, String problem, String remedy) {
        if (dropsUnclaimed) note(subject, problem + "; dropped, as -n asks");
        else refuse(subject, problem, remedy + ". To drop it, import with -n");
    }
}
