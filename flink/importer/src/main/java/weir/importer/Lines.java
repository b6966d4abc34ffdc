package weir.importer;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonGenerator;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.SerializationFeature;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** The input of `weir state load`, on standard output. After a refusal nothing is written, so it lacks its end. */
final class Lines {
    private final ObjectMapper mapper = new ObjectMapper().disable(SerializationFeature.FLUSH_AFTER_WRITE_VALUE);
    private final JsonGenerator out;
    private final Report report;

    Lines(Report report) throws IOException {
        this.report = report;
        out = mapper.createGenerator(new FileOutputStream(FileDescriptor.out)).setRootValueSeparator(null);
    }

    ObjectNode of(Job.Operator operator) {
        return mapper.createObjectNode().put("operator", operator.uid);
    }

    void begin(String job, int keyGroups) {
        ObjectNode line = mapper.createObjectNode();
        line.putObject("snapshot").put("format", 1).put("job", job).put("key_groups", keyGroups);
        write(line, true);
    }

    void write(ObjectNode line) {
        write(line, false);
    }

    void end() {
        write(mapper.createObjectNode().put("end", true), true);
    }

    private void write(ObjectNode line, boolean flush) {
        if (report.hasRefused()) return;
        try {
            mapper.writeTree(out, line);
            out.writeRaw('\n');
            if (flush) out.flush();
        } catch (IOException loaderHasGone) {
            System.exit(Main.LOADER_FAILED);
        }
    }
}
