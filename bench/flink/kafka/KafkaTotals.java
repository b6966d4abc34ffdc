package peer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonGenerator;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.util.ByteArrayBuilder;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Totals from one topic to another, exactly once. Takes Main's arguments, and servers=HOST:PORT from=TOPIC to=TOPIC. */
public final class KafkaTotals {
    private KafkaTotals() {}

    public static void main(String[] arguments) {
        Main.launch(arguments, KafkaTotals::build);
    }

    /** The clients move batches as large as librdkafka's, rather than their small default ones. */
    private static void build(StreamExecutionEnvironment env, Options options) {
        var source = KafkaSource.<Tx>builder()
                .setBootstrapServers(options.text("servers"))
                .setTopics(options.text("from"))
                .setGroupId(options.text("to"))
                .setBounded(OffsetsInitializer.latest())
                .setValueOnlyDeserializer(new Reader())
                .setProperty("isolation.level", "read_committed")
                .setProperty("max.poll.records", "10000")
                .build();
        var sink = KafkaSink.<Tx>builder()
                .setBootstrapServers(options.text("servers"))
                .setRecordSerializer(new Writer(options.text("to")))
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(options.text("to"))
                .setProperty("transaction.timeout.ms", "600000")
                .setProperty("batch.size", "1000000")
                .setProperty("linger.ms", "50")
                .build();
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "transactions")
                .keyBy(tx -> tx.user, Types.STRING)
                .process(new StateJobs.Totals())
                .sinkTo(sink);
    }

    private static final class Reader extends AbstractDeserializationSchema<Tx> {
        @Override public Tx deserialize(byte[] message) throws IOException {
            return TextFiles.readJson(TextFiles.JSON.createParser(message));
        }
    }

    private static final class Writer implements KafkaRecordSerializationSchema<Tx> {
        private final String topic;
        private transient ByteArrayBuilder bytes;
        private transient JsonGenerator json;

        Writer(String topic) {
            this.topic = topic;
        }

        @Override public ProducerRecord<byte[], byte[]> serialize(Tx tx, KafkaSinkContext context, Long timestamp) {
            try {
                if (json == null) json = TextFiles.JSON.createGenerator(bytes = new ByteArrayBuilder());
                bytes.reset();
                TextFiles.writeJson(tx, json);
                json.flush();
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
            return new ProducerRecord<>(topic, tx.user.getBytes(StandardCharsets.UTF_8), bytes.toByteArray());
        }
    }
}
