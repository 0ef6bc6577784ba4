package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.klamm.klamm.Klamm;
import io.github.klamm.klamm.KlammExtension;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest
@DirtiesContext // closes the application's clients before their broker stops
class BillingTest {
  @RegisterExtension
  static KlammExtension klamm = new KlammExtension(Klamm.builder().topic("orders", 3));

  @Autowired KafkaTemplate<String, byte[]> kafka;
  @Autowired AvroCodec avro;
  @Autowired Billing billing;

  @DynamicPropertySource
  static void pointAtKlamm(DynamicPropertyRegistry properties) {
    properties.add("spring.kafka.bootstrap-servers", () -> klamm.get().bootstrapServers());
    properties.add("spring.kafka.properties.schema.registry.url", () -> klamm.get().schemaRegistryUrl());
  }

  @Test
  void addsUpTheOrders() throws Exception {
    Schema schema = new Schema.Parser().parse(getClass().getResourceAsStream("/order.avsc"));
    for (long cents : new long[] {1250, 750}) {
      var order = new GenericRecordBuilder(schema).set("customer", "acme").set("cents", cents).build();
      kafka.send("orders", avro.encode("orders", order)).get();
    }

    klamm.get().await("billing");
    assertEquals(2000, billing.totalCents());
  }
}
