package jobs;

import java.math.BigDecimal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** examples/user_totals.c, between two topics of CSV rows. Takes SERVERS FROM TO. */
public final class Totals extends KeyedProcessFunction<String, String, String> {
    private transient ValueState<BigDecimal> totalAmount;
    private transient ValueState<Long> lastTime;

    public static void main(String[] arguments) throws Exception {
        var source = KafkaSource.<String>builder()
                .setBootstrapServers(arguments[0])
                .setTopics(arguments[1])
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
        var sink = KafkaSink.<String>builder()
                .setBootstrapServers(arguments[0])
                .setRecordSerializer(KafkaRecordSerializationSchema.<String>builder()
                        .setTopic(arguments[2]).setValueSerializationSchema(new SimpleStringSchema()).build())
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix("totals")
                .setProperty("transaction.timeout.ms", "600000")
                .build();
        var env = StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(2).enableCheckpointing(1000);
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "transactions")
                .keyBy(row -> row.split(",")[0])
                .process(new Totals()).uid("user-amount-acc")
                .sinkTo(sink).setParallelism(1);
        env.execute();
    }

    @Override public void open(OpenContext context) {
        totalAmount = getRuntimeContext().getState(new ValueStateDescriptor<>("total-amount", BigDecimal.class));
        lastTime = getRuntimeContext().getState(new ValueStateDescriptor<>("last-tx-time", Long.class));
    }

    @Override public void processElement(String row, Context context, Collector<String> out) throws Exception {
        String[] fields = row.split(",");
        BigDecimal total = new BigDecimal(fields[1]).add(totalAmount.value() == null ? BigDecimal.ZERO : totalAmount.value());
        long last = Math.max(Long.parseLong(fields[2]), lastTime.value() == null ? Long.MIN_VALUE : lastTime.value());
        totalAmount.update(total);
        lastTime.update(last);
        out.collect(fields[0] + "," + total + "," + last);
    }
}
