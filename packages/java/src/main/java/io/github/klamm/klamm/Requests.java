package io.github.klamm.klamm;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** Which requests {@link Faults#disturb} hits, and what it does to them: {@code Requests.of("Produce").drop().times(1)}. Immutable. */
public final class Requests {
  private final Map<String, Object> fields;

  private Requests(Map<String, Object> fields) {
    this.fields = Map.copyOf(fields);
  }

  /** Matches every API but ApiVersions and the SASL steps. */
  public static Requests all() {
    return new Requests(Map.of());
  }

  /** Matches one API, such as Produce. */
  public static Requests of(String api) {
    return all().with("api", api);
  }

  /** Matches only requests that name the topic. */
  public Requests topic(String topic) {
    return with("topic", topic);
  }

  /** Matches only one client's requests. */
  public Requests clientId(String clientId) {
    return with("clientId", clientId);
  }

  /** Matches only requests to one broker. */
  public Requests broker(int broker) {
    return with("broker", broker);
  }

  /** Ends the rule after this many requests. */
  public Requests times(int times) {
    return with("times", times);
  }

  /** Sends the reply this much later. */
  public Requests delay(Duration delay) {
    return with("delayMs", delay.toMillis());
  }

  /** Answers with an error, such as NOT_ENOUGH_REPLICAS, and does not carry out the request. */
  public Requests fail(String error) {
    return with("fail", error);
  }

  /** Carries out the request, and closes the connection in place of the reply. */
  public Requests drop() {
    return with("drop", true);
  }

  Map<String, Object> fields() {
    return fields;
  }

  private Requests with(String name, Object value) {
    Map<String, Object> more = new HashMap<>(fields);
    more.put(name, value);
    return new Requests(more);
  }
}
