import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.TimeWindows;

/**
 * A Kafka Streams job: {@code Shop BOOTSTRAP STATE_DIRECTORY}. It counts each customer's orders by
 * the minute, and joins each order with its payment.
 */
public final class Shop {
    private Shop() {}

    public static void main(String[] args) throws InterruptedException {
        Duration minute = Duration.ofMinutes(1);
        Duration grace = Duration.ofDays(1);
        var builder = new StreamsBuilder();
        KStream<String, String> orders = builder.stream("orders");
        KStream<String, String> payments = builder.stream("payments");
        orders.groupBy((order, customer) -> customer)
                .windowedBy(TimeWindows.ofSizeAndGrace(minute, grace))
                .count()
                .toStream()
                .map((key, count) -> KeyValue.pair(key.key() + "@" + key.window().start(), count.toString()))
                .to("counts");
        orders.join(payments, (customer, payment) -> payment + " " + customer, JoinWindows.ofTimeDifferenceAndGrace(minute, grace))
                .to("paid");

        var settings = new Properties();
        settings.put("application.id", "shop");
        settings.put("bootstrap.servers", args[0]);
        settings.put("state.dir", args[1]);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("replication.factor", 3);
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Without a cache every step of a count is written, so a step taken twice shows.
        settings.put("statestore.cache.max.bytes", 0);
        // Transactions are long enough for a kill to land inside one.
        settings.put("commit.interval.ms", 2000);
        settings.put("session.timeout.ms", 10_000);

        try (var streams = new KafkaStreams(builder.build(), settings)) {
            streams.setStateListener((state, previous) -> {
                if (state == KafkaStreams.State.ERROR) {
                    Runtime.getRuntime().halt(1);
                }
            });
            streams.start();
            Thread.currentThread().join();
        }
    }
}
