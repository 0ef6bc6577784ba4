package io.github.klamm.klamm;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A throwaway Kafka cluster and schema registry, on free loopback ports. It never outlives the JVM.
 *
 * <pre>{@code
 * try (Klamm klamm = Klamm.builder().topic("orders", 6).start()) {
 *   properties.put("bootstrap.servers", klamm.bootstrapServers());
 * }
 * }</pre>
 */
public final class Klamm implements AutoCloseable {
  private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);

  private final BrokerProcess process;
  private final String addresses;
  private final Api api;

  private Klamm(BrokerProcess process) {
    this.process = process;
    addresses = process.awaitReady();
    api = new Api(httpUrl());
  }

  /** Returns a builder for one broker with default settings. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns HOST:PORT of each broker, with commas between. */
  public String bootstrapServers() {
    return Json.string(addresses, "bootstrapServers");
  }

  /** Returns the value for a client's {@code schema.registry.url}. */
  public String schemaRegistryUrl() {
    return Json.string(addresses, "schemaRegistryUrl");
  }

  /** Returns the URL of the console and the HTTP API. */
  public String httpUrl() {
    return Json.string(addresses, "httpUrl");
  }

  /** Returns the id of the cluster's process. */
  public long pid() {
    return process.pid();
  }

  /** Returns the ways to make the cluster misbehave. */
  public Faults faults() {
    return new Faults(api);
  }

  /** Waits up to 30 seconds until the group has committed all that was produced before the call. */
  public void await(String group) {
    await(group, DEFAULT_WAIT);
  }

  /** Waits until the group has committed all that was produced before the call. On a timeout, the exception says why it has not. */
  public void await(String group, Duration timeout) {
    api.post("wait", Map.of("group", group, "timeoutMs", timeout.toMillis()));
  }

  /** Waits up to 30 seconds until the group's members have their partitions. */
  public void awaitStable(String group) {
    awaitStable(group, DEFAULT_WAIT);
  }

  /** Waits until the group's members have their partitions. On a timeout, the exception says why they have not. */
  public void awaitStable(String group, Duration timeout) {
    api.post("wait", Map.of("group", group, "stable", true, "timeoutMs", timeout.toMillis()));
  }

  /** Returns the cluster to its seeded state. Clients stay connected. */
  public void reset() {
    api.post("reset", Map.of());
  }

  /** Stops the cluster and deletes its data. A second call does nothing. */
  @Override
  public void close() {
    process.stop();
  }

  /** Describes a cluster. One builder can start many. */
  public static final class Builder {
    private final List<String> flags = new ArrayList<>(List.of("--faults"));

    private Builder() {}

    /** Sets how many brokers there are. They have ids from 1. */
    public Builder brokers(int count) {
      return flag("--brokers=" + count);
    }

    /** Creates a topic, given as NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]]. */
    public Builder topic(String topic) {
      return flag("--topic=" + topic);
    }

    /** Creates a topic. */
    public Builder topic(String name, int partitions) {
      return topic(name + ":" + partitions);
    }

    /** Sets one of Kafka's broker settings. */
    public Builder setting(String key, Object value) {
      return flag("--override=" + key + "=" + value.toString());
    }

    /** Sets several of Kafka's broker settings. */
    public Builder settings(Map<String, ?> settings) {
      settings.forEach(this::setting);
      return this;
    }

    /** Seeds the cluster from a file for {@code klamm apply}. */
    public Builder seed(Path file) {
      return flag("--apply=" + file);
    }

    /** Sets the least level that is logged to {@code System.err}: trace, debug, info, warn or error. The default is warn. */
    public Builder logLevel(String level) {
      return flag("--log-level=" + level);
    }

    /**
     * Starts the cluster, and returns once it serves clients.
     *
     * @throws KlammException with the broker's message, if it cannot start
     */
    public Klamm start() {
      return new Klamm(new BrokerProcess(flags));
    }

    private Builder flag(String flag) {
      flags.add(flag);
      return this;
    }
  }
}
