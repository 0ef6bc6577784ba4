package io.github.klamm.klamm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** These tests run the binary that KLAMM_BINARY names, and use its commands as their Kafka client. */
@Timeout(120)
class KlammTest {
  static {
    // Before the first call makes the HTTP client, which must not use this.
    ProxySelector.setDefault(ProxySelector.of(new InetSocketAddress("127.0.0.1", 1)));
  }

  private static String cli(Klamm klamm, String words, String input) throws Exception {
    List<String> command = new ArrayList<>(List.of(System.getenv("KLAMM_BINARY"), "-b", klamm.bootstrapServers()));
    command.addAll(1, List.of(words.split(" ")));
    Process process = new ProcessBuilder(command).start();
    try (OutputStream in = process.getOutputStream()) {
      in.write(input.getBytes());
    }
    String output = new String(process.getInputStream().readAllBytes());
    assertEquals(0, process.waitFor(), new String(process.getErrorStream().readAllBytes()));
    return output;
  }

  private static String get(String url) throws IOException {
    try (InputStream in = URI.create(url).toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return new String(in.readAllBytes()).replaceAll("\\s", "").replace('"', '\'');
    }
  }

  private static void assertHas(String text, String part) {
    assertTrue(text.contains(part), text);
  }

  private static void assertRefused(String part, Executable call) {
    assertHas(assertThrows(KlammException.class, call).getMessage(), part);
  }

  @Test
  void optionsReachTheBroker() throws Exception {
    try (Klamm klamm = Klamm.builder().brokers(2).topic("orders").topic("refunds", 2).settings(Map.of("num.partitions", 7)).start()) {
      assertEquals(2, klamm.bootstrapServers().split(",").length);
      String topics = cli(klamm, "topics", "").replaceAll(" +", " ");
      assertHas(topics, "orders 7 ");
      assertHas(topics, "refunds 2 ");
      assertEquals("[]", get(klamm.schemaRegistryUrl() + "/subjects"));
    }
  }

  @Test
  void aFailedStartThrowsTheBrokersMessage() {
    assertRefused("num.partitions", Klamm.builder().setting("num.partitions", "many")::start);
  }

  @Test
  void closeEndsTheProcessOnceItsLogIsPassedOn() {
    PrintStream original = System.err;
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    System.setErr(new PrintStream(log));
    try {
      Klamm klamm = Klamm.builder().logLevel("info").start();
      klamm.close();
      klamm.close();
      assertFalse(ProcessHandle.of(klamm.pid()).isPresent());
      assertHas(log.toString(), "faults are on");
      assertRefused("does not answer", klamm::reset);
    } finally {
      System.setErr(original);
    }
  }

  @Test
  void resetReturnsToTheSeed() throws Exception {
    try (Klamm klamm = Klamm.builder().seed(Path.of("../testdata/seed.yaml")).start()) {
      cli(klamm, "produce greetings", "later\n");
      assertEquals("hello\nlater\n", cli(klamm, "consume greetings -e", ""));
      klamm.reset();
      assertEquals("hello\n", cli(klamm, "consume greetings -e", ""));
    }
  }

  @Test
  void awaitEndsWithTheCommit() throws Exception {
    try (Klamm klamm = Klamm.builder().topic("orders").start()) {
      cli(klamm, "produce orders", "one\n");
      cli(klamm, "groups reset billing -t orders --to earliest --execute", "");
      assertRefused("billing", () -> klamm.await("billing", Duration.ofMillis(50)));
      cli(klamm, "groups reset billing -t orders --to latest --execute", "");
      klamm.await("billing");
      assertRefused("billing", () -> klamm.awaitStable("billing", Duration.ofMillis(50)));
    }
  }

  @Test
  void eachFaultReachesTheBroker() throws Exception {
    try (Klamm klamm = Klamm.builder().brokers(3).topic("orders:1:3").setting("offsets.topic.num.partitions", 1).start()) {
      Faults faults = klamm.faults();
      String inForce = klamm.httpUrl() + "/api/v1/faults";

      assertEquals(2, faults.moveLeader("orders", 0, 2));
      cli(klamm, "groups reset billing -t orders --to earliest --execute", "");
      assertEquals(1, faults.moveGroupCoordinator("billing", 1));
      assertRefused("has no coordinator", () -> faults.moveTransactionCoordinator("unused"));
      assertRefused("nobody", () -> faults.rebalance("nobody"));

      faults.hold(3, "orders");
      assertHas(get(inForce), "'held':[{'broker':3,'topic':'orders'}]");
      faults.release(3, "orders");
      assertHas(get(inForce), "'held':[]");

      int rule = faults.disturb(Requests.of("Produce").topic("orders").clientId("app").broker(1).times(2).delay(Duration.ofMillis(250)).drop());
      assertHas(get(inForce), "'api':'Produce','topic':'orders','clientId':'app','broker':1,'times':2,'delayMs':250,'drop':true");
      faults.disturb(Requests.of("Produce").fail("NOT_ENOUGH_REPLICAS"));
      faults.clear(rule);
      assertHas(get(inForce), "'requests':[{'id':" + (rule + 1) + ",'api':'Produce','fail':'NOT_ENOUGH_REPLICAS'");
      faults.clear();
      assertHas(get(inForce), "'requests':[]");

      faults.stop(3);
      assertHas(get(inForce), "'stopped':[3]");
      faults.restart(3);
      faults.kill(2);
      assertHas(get(inForce), "'stopped':[2]");
    }
  }
}
