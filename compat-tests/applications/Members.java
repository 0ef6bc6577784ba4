import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Runs members of one group, each on a thread: {@code Members BOOTSTRAP GROUP}. Its input has the
 * lines {@code start NAME classic|consumer|pattern|share TOPIC} and {@code stop NAME}. Any
 * exception ends the program.
 */
public final class Members {
    private static final Duration POLL = Duration.ofMillis(200);
    private static final Set<String> RUNNING = ConcurrentHashMap.newKeySet();

    private Members() {}

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            String name = words[1];
            if (words[0].equals("stop")) {
                RUNNING.remove(name);
                continue;
            }
            Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", args[0], "group.id", args[1], "client.id", name));
            RUNNING.add(name);
            new Thread(() -> {
                if (words[2].equals("share")) {
                    share(name, settings, words[3]);
                } else {
                    consume(name, settings, words[2], words[3]);
                }
                System.out.println("closed " + name);
            }).start();
        }
    }

    /** Prints {@code read VALUE} for each record, and commits after each poll. */
    private static void consume(String name, Map<String, Object> settings, String kind, String topic) {
        settings.put("group.protocol", kind.equals("classic") ? "classic" : "consumer");
        settings.put("auto.offset.reset", "earliest");
        settings.put("enable.auto.commit", false);
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            if (kind.equals("pattern")) {
                consumer.subscribe(new SubscriptionPattern(topic));
            } else {
                consumer.subscribe(List.of(topic));
            }
            while (RUNNING.contains(name)) {
                ConsumerRecords<String, String> records = consumer.poll(POLL);
                records.forEach(record -> System.out.println("read " + record.value()));
                if (!records.isEmpty()) {
                    consumer.commitSync();
                }
            }
        }
    }

    /** Prints {@code settled VALUE DELIVERY} for each record once the broker has taken its acknowledgement. */
    private static void share(String name, Map<String, Object> settings, String topic) {
        settings.put("share.acknowledgement.mode", "explicit");
        settings.put("share.acquire.mode", "record_limit");
        settings.put("max.poll.records", 10);
        Set<String> renewed = ConcurrentHashMap.newKeySet();
        try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            while (RUNNING.contains(name)) {
                ConsumerRecords<String, String> records = consumer.poll(POLL);
                var report = new StringBuilder();
                for (ConsumerRecord<String, String> record : records) {
                    short delivery = record.deliveryCount().orElseThrow();
                    AcknowledgeType verdict = switch (record.value().split("-")[0]) {
                        case "reject" -> AcknowledgeType.REJECT;
                        case "poison" -> AcknowledgeType.RELEASE;
                        case "retry" -> delivery == 1 ? AcknowledgeType.RELEASE : AcknowledgeType.ACCEPT;
                        case "slow" -> renewed.add(record.value()) ? AcknowledgeType.RENEW : AcknowledgeType.ACCEPT;
                        default -> AcknowledgeType.ACCEPT;
                    };
                    consumer.acknowledge(record, verdict);
                    if (verdict != AcknowledgeType.RENEW) {
                        report.append("settled " + record.value() + " " + delivery + "\nworker " + name + "\n");
                    }
                }
                if (!records.isEmpty()) {
                    consumer.commitSync().values().forEach(failure -> failure.ifPresent(error -> {
                        throw error;
                    }));
                    System.out.print(report);
                }
            }
        }
    }
}
