package example;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.kafka.annotation.KafkaListener;

/** Adds up the orders. */
@SpringBootApplication
public class Billing {
  private final AvroCodec avro;
  private final AtomicLong totalCents = new AtomicLong();

  Billing(AvroCodec avro) {
    this.avro = avro;
  }

  public static void main(String[] args) {
    SpringApplication.run(Billing.class, args);
  }

  @KafkaListener(topics = "orders", groupId = "billing")
  void bill(byte[] order) throws IOException, InterruptedException {
    totalCents.addAndGet((Long) avro.decode(order).get("cents"));
  }

  long totalCents() {
    return totalCents.get();
  }
}
