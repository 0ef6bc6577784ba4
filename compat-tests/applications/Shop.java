import java.time.Duration;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyQueryMetadata;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.state.HostInfo;

/**
 * A Kafka Streams job: {@code Shop BOOTSTRAP STATE_DIRECTORY [SETTING=VALUE]...}. It counts each
 * customer's orders by the minute, and joins each order with its payment. If it has an
 * {@code application.server}, it keeps printing where it would send a query for a customer.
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
                .count(Materialized.as("counts"))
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
        for (int i = 2; i < args.length; i++) {
            String[] setting = args[i].split("=", 2);
            settings.put(setting[0], setting[1]);
        }

        try (var streams = new KafkaStreams(builder.build(), settings)) {
            streams.setStateListener((state, previous) -> {
                if (state == KafkaStreams.State.ERROR) {
                    Runtime.getRuntime().halt(1);
                }
            });
            streams.start();
            while (settings.containsKey("application.server")) {
                if (streams.state() == KafkaStreams.State.RUNNING) {
                    printRoutes(streams);
                }
                Thread.sleep(500);
            }
            Thread.currentThread().join();
        }
    }

    /** Prints for each partition of the counts the ports of its active task and of its standbys. */
    private static void printRoutes(KafkaStreams streams) {
        var routes = new TreeMap<Integer, String>();
        for (int customer = 0; customer < 7; customer++) {
            KeyQueryMetadata route = streams.queryMetadataForKey("counts", "customer-" + customer, Serdes.String().serializer());
            if (route != null) {
                routes.put(route.partition(), route.activeHost().port() + "" + route.standbyHosts().stream().map(HostInfo::port).toList());
            }
        }
        System.out.println("routes " + routes);
    }
}
