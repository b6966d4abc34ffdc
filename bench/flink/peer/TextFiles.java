package peer;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.*;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/** CSV and JSON Lines, in and out. Flink's row format makes a system call for each record, so the writers buffer. */
final class TextFiles {
    private static final int BUFFER_BYTES = 1 << 16;
    static final JsonFactory JSON = new JsonFactoryBuilder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .rootValueSeparator("")
            .build();

    private TextFiles() {}

    static DataStream<Tx> read(StreamExecutionEnvironment env, String path) {
        var source = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(path)).build();
        var lines = env.fromSource(source, WatermarkStrategy.noWatermarks(), "lines");
        return (path.endsWith(".jsonl") ? lines.map(TextFiles::parseJson) : lines.flatMap(TextFiles::parseCsv))
                .returns(Tx.class);
    }

    static void write(DataStream<Tx> results, String directory, boolean json) {
        BulkWriter.Factory<Tx> format = json ? JsonWriter::new : CsvWriter::new;
        results.sinkTo(FileSink.forBulkFormat(new Path(directory), format).build());
    }

    private static void parseCsv(String line, Collector<Tx> out) {
        Span.begin();
        if (line.startsWith("user_id")) return;
        int first = line.indexOf(','), second = line.indexOf(',', first + 1);
        out.collect(new Tx(line.substring(0, first), Double.parseDouble(line.substring(first + 1, second)),
                Long.parseLong(line, second + 1, line.length(), 10)));
    }

    private static Tx parseJson(String line) throws IOException {
        return readJson(JSON.createParser(line));
    }

    static Tx readJson(JsonParser parser) throws IOException {
        Span.begin();
        Tx tx = new Tx();
        try (parser) {
            parser.nextToken();
            for (String name; (name = parser.nextFieldName()) != null; ) {
                parser.nextToken();
                switch (name) {
                    case "user_id" -> tx.user = parser.getText();
                    case "amount" -> tx.amount = parser.getDoubleValue();
                    case "timestamp" -> tx.time = parser.getLongValue();
                    default -> parser.skipChildren();
                }
            }
        }
        return tx;
    }

    static void writeJson(Tx tx, JsonGenerator out) throws IOException {
        out.writeStartObject();
        out.writeStringField("user_id", tx.user);
        out.writeNumberField("total", tx.amount);
        out.writeNumberField("last_time", tx.time);
        out.writeEndObject();
    }

    private static final class CsvWriter implements BulkWriter<Tx> {
        private final OutputStream out;

        CsvWriter(OutputStream file) {
            out = new BufferedOutputStream(file, BUFFER_BYTES);
        }

        @Override public void addElement(Tx tx) throws IOException {
            out.write((tx.user + "," + tx.amount + "," + tx.time + "\n").getBytes(StandardCharsets.UTF_8));
        }

        @Override public void flush() throws IOException { out.flush(); }
        @Override public void finish() throws IOException { flush(); }
    }

    private static final class JsonWriter implements BulkWriter<Tx> {
        private final JsonGenerator out;

        JsonWriter(OutputStream file) throws IOException {
            out = JSON.createGenerator(new BufferedOutputStream(file, BUFFER_BYTES));
        }

        @Override public void addElement(Tx tx) throws IOException {
            writeJson(tx, out);
            out.writeRaw('\n');
        }

        @Override public void flush() throws IOException { out.flush(); }
        @Override public void finish() throws IOException { flush(); }
    }
}
