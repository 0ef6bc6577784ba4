package io.github.klamm.klamm;

import java.util.Arrays;
import java.util.Map;

/** Makes a cluster misbehave. Brokers have ids from 1. */
public final class Faults {
  private final Api api;

  Faults(Api api) {
    this.api = api;
  }

  /** Stops a broker, after it has handed over its leaderships. */
  public void stop(int broker) {
    api.post("faults/stop", Map.of("broker", broker));
  }

  /** Stops a broker without telling the others. */
  public void kill(int broker) {
    api.post("faults/kill", Map.of("broker", broker));
  }

  /** Starts these brokers again, or all that are stopped. */
  public void restart(int... brokers) {
    api.post("faults/restart", Map.of("brokers", Arrays.stream(brokers).boxed().toList()));
  }

  /** Gives a partition another leader, and returns its id. */
  public int moveLeader(String topic, int partition) {
    return move("leader", Map.of("topic", topic, "partition", partition));
  }

  /** Makes a broker the leader of a partition, and returns its id. */
  public int moveLeader(String topic, int partition, int to) {
    return move("leader", Map.of("topic", topic, "partition", partition, "to", to));
  }

  /** Gives a group another coordinator, and returns its id. */
  public int moveGroupCoordinator(String group) {
    return move("coordinator", Map.of("group", group));
  }

  /** Makes a broker the coordinator of a group, and returns its id. */
  public int moveGroupCoordinator(String group, int to) {
    return move("coordinator", Map.of("group", group, "to", to));
  }

  /** Gives a transactional id another coordinator, and returns its id. */
  public int moveTransactionCoordinator(String transactionalId) {
    return move("coordinator", Map.of("transactionalId", transactionalId));
  }

  /** Makes a broker the coordinator of a transactional id, and returns its id. */
  public int moveTransactionCoordinator(String transactionalId, int to) {
    return move("coordinator", Map.of("transactionalId", transactionalId, "to", to));
  }

  /** Keeps a follower out of the ISR in all topics. */
  public void hold(int broker) {
    api.post("faults/hold", Map.of("broker", broker));
  }

  /** Keeps a follower out of the ISR in one topic. */
  public void hold(int broker, String topic) {
    api.post("faults/hold", Map.of("broker", broker, "topic", topic));
  }

  /** Ends a hold on all topics, and returns once the follower is back in the ISR. */
  public void release(int broker) {
    api.post("faults/release", Map.of("broker", broker));
  }

  /** Ends a hold on one topic, and returns once the follower is back in the ISR. */
  public void release(int broker, String topic) {
    api.post("faults/release", Map.of("broker", broker, "topic", topic));
  }

  /** Makes a group rebalance. */
  public void rebalance(String group) {
    api.post("faults/rebalance", Map.of("group", group));
  }

  /** Delays, fails or drops matching requests, and returns the rule's id. */
  public int disturb(Requests requests) {
    return Json.integer(api.post("faults/requests", requests.fields()), "id");
  }

  /** Ends one rule. */
  public void clear(int rule) {
    api.delete("faults/requests/" + rule);
  }

  /** Ends all rules and holds. */
  public void clear() {
    api.delete("faults");
  }

  private int move(String role, Map<String, ?> body) {
    return Json.integer(api.post("faults/move-" + role, body), "broker");
  }
}
