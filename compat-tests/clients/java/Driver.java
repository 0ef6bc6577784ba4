import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Does one job with the Java client, through calls that both 2.8 and 4.4 have. */
public final class Driver {
    private static final JsonMapper JSON = JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

    private final JsonNode job;
    private final String topic;
    private final Map<String, Object> settings = new HashMap<>();
    private volatile boolean stopping;

    private Driver(JsonNode job) {
        this.job = job;
        this.topic = text("topic");
        settings.put("bootstrap.servers", text("bootstrap"));
        if (!text("mechanism").isEmpty()) {
            String credentials = " required username=\"alice\" password=\"alice-secret\";";
            settings.put("security.protocol", "SASL_PLAINTEXT");
            settings.put("sasl.mechanism", text("mechanism"));
            settings.put("sasl.jaas.config", "org.apache.kafka.common.security." + switch (text("mechanism")) {
                case "PLAIN" -> "plain.PlainLoginModule" + credentials;
                case "OAUTHBEARER" -> "oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"alice\";";
                default -> "scram.ScramLoginModule" + credentials;
            });
        }
        if (!text("ca").isEmpty()) {
            settings.putAll(Map.of("security.protocol", "SASL_SSL", "ssl.truststore.type", "PEM", "ssl.truststore.location", text("ca")));
        }
    }

    public static void main(String[] args) throws Exception {
        Driver driver = new Driver(JSON.readTree(args[0]));
        switch (driver.text("action")) {
            case "produce" -> driver.produce();
            case "admin" -> driver.administer();
            default -> driver.consume();
        }
        Runtime.getRuntime().halt(0);
    }

    private String text(String field) {
        return job.get(field).asText();
    }

    private void produce() throws Exception {
        String ending = text("transaction");
        settings.put("compression.type", text("codec"));
        if (!ending.isEmpty()) {
            settings.put("transactional.id", topic);
        }
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            if (!ending.isEmpty()) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            List<Future<?>> sent = new ArrayList<>();
            for (JsonNode given : job.get("records")) {
                var record = new ProducerRecord<>(topic, given.get("key").textValue(), given.get("value").textValue());
                for (JsonNode header : given.get("headers")) {
                    record.headers().add(header.get(0).asText(), header.get(1).asText().getBytes(StandardCharsets.UTF_8));
                }
                sent.add(producer.send(record));
            }
            for (Future<?> acknowledgement : sent) {
                acknowledgement.get();
            }
            if (ending.equals("commit")) {
                producer.commitTransaction();
            } else if (ending.equals("abort")) {
                producer.abortTransaction();
            }
        }
    }

    private void consume() throws Exception {
        boolean member = text("action").equals("join");
        settings.putAll(Map.of("auto.offset.reset", "earliest", "isolation.level", "read_committed",
                "enable.auto.commit", false, "max.poll.records", 1, "heartbeat.interval.ms", 200));
        if (member) {
            settings.put("group.id", text("group"));
        }
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            try {
                main.join();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            if (!text("pattern").isEmpty()) {
                consumer.subscribe(Pattern.compile(text("pattern")));
            } else if (member) {
                consumer.subscribe(List.of(topic));
            } else {
                var partition = new TopicPartition(topic, 0);
                consumer.assign(List.of(partition));
                consumer.seek(partition, consumer.offsetsForTimes(Map.of(partition, job.get("since").asLong())).get(partition).offset());
            }
            int remaining = job.get("count").asInt();
            while (!stopping) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
                    emit(record);
                    if (--remaining == 0) {
                        stopping = true;
                    }
                }
            }
            if (member && job.get("count").asInt() > 0) {
                consumer.commitSync();
            }
        }
    }

    private static void emit(ConsumerRecord<String, String> record) throws Exception {
        ObjectNode line = JSON.createObjectNode().put("topic", record.topic()).put("partition", record.partition())
                .put("offset", record.offset()).put("key", record.key()).put("value", record.value());
        ArrayNode headers = line.putArray("headers");
        for (Header header : record.headers()) {
            headers.addArray().add(header.key()).add(new String(header.value(), StandardCharsets.UTF_8));
        }
        System.out.println(JSON.writeValueAsString(line));
    }

    private void administer() throws Exception {
        try (Admin admin = Admin.create(settings)) {
            admin.createTopics(List.of(new NewTopic(topic, 2, (short) 1).configs(Map.of("retention.ms", "12345678")))).all().get();
            admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(3))).all().get();
            int partitions = 0;
            while (partitions < 3) {
                // The two releases name the accessor of describeTopics differently, so a consumer counts.
                settings.put("allow.auto.create.topics", false);
                try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                    partitions = consumer.listTopics().getOrDefault(topic, List.of()).size();
                }
            }
            var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
            String retention = admin.describeConfigs(List.of(resource)).all().get().get(resource).get("retention.ms").value();
            System.out.println(JSON.createObjectNode().put("key", String.valueOf(partitions)).put("value", retention));
            admin.deleteTopics(List.of(topic)).all().get();
        }
    }
}
