"""Plays one case of a group whose assignment the broker computes, with confluent-kafka.

Usage: rebalancing.py BOOTSTRAP NAME CASE [ARGUMENT]... It fails unless the members get what they get from Kafka.
"""

import json
import sys
import threading
import time

from confluent_kafka import Consumer, KafkaException, Producer, ShareConsumer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

bootstrap, name, case, *arguments = sys.argv[1:]
PATIENCE = 40
PARTITIONS = 4
admin = AdminClient({"bootstrap.servers": bootstrap})


def until(what, ready, pause):
    deadline = time.monotonic() + PATIENCE
    while not ready():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        pause()


def rest():
    time.sleep(0.02)


def create(*suffixes):
    topics = [f"{name}-{suffix}" for suffix in suffixes]
    for created in admin.create_topics([NewTopic(topic, PARTITIONS, 1) for topic in topics]).values():
        created.result()
    until("the topics", lambda: set(topics) <= set(admin.list_topics().topics), rest)
    return topics


def all_of(topics):
    return {(topic, index) for topic in topics for index in range(PARTITIONS)}


def named(partitions):
    return {(p.topic, p.partition) for p in partitions}


def new_consumer():
    return Consumer({"bootstrap.servers": bootstrap, "group.id": name, "group.protocol": "consumer"})


def poll(consumer):
    message = consumer.poll(0.02)
    if message is not None and message.error():
        raise KafkaException(message.error())


def names_before_patterns(earlier):
    """A topic that is subscribed to by name arrives first, and those of a pattern in an event of their own."""
    by_name, *by_pattern = create("named", "matched-1", "matched-2")
    pattern, consumer, events = f"^{name}-matched-.*", new_consumer(), []

    def expect(subscription, *steps):
        events.clear()
        consumer.subscribe(subscription, on_assign=lambda _, partitions: partitions and events.append(named(partitions)))
        wanted = all_of(sum(steps, []))
        until(f"{steps}", lambda: len(events) >= len(steps) or named(consumer.assignment()) == wanted, lambda: poll(consumer))
        assert events == [all_of(step) for step in steps], events

    if earlier:
        expect([pattern], by_pattern)
        consumer.unsubscribe()
        until("the revocation", lambda: not consumer.assignment(), lambda: poll(consumer))
    expect([pattern, by_name], [by_name], by_pattern)
    consumer.close()


def quick_subscriptions(callbacks, gap_ms):
    """Bursts of changes to a subscription, some with an unsubscribe in their midst, each end in the last one's assignment."""
    topics, consumer = create(*range(30)), new_consumer()
    listeners = {"on_assign": lambda *_: None, "on_revoke": lambda *_: None} if callbacks else {}
    for first in range(26):
        window = topics[first : first + 5]
        consumer.subscribe(window, **listeners)
        if first % 5 == 0:
            want = all_of(window)
            until(f"the assignment of {window}", lambda want=want: named(consumer.assignment()) == want, lambda: poll(consumer))
            continue
        if gap_ms:
            time.sleep(gap_ms / 1000)
        if first % 7 == 0 or first == 24:
            consumer.unsubscribe()
    consumer.close()


def share_joiners(members, gap_ms):
    """Members that join a new share group one shortly after another each read their part of the backlog."""
    (topic,), records = create("jobs"), 50
    producer = Producer({"bootstrap.servers": bootstrap})
    for index in range(PARTITIONS * records):
        producer.produce(topic, b"job", partition=index % PARTITIONS)
    assert producer.flush(PATIENCE) == 0
    earliest = ConfigEntry("share.auto.offset.reset", "earliest", incremental_operation=AlterConfigOpType.SET)
    group = ConfigResource("group", name, incremental_configs=[earliest])
    admin.incremental_alter_configs([group])[group].result()

    read, done = [[] for _ in range(members)], threading.Event()

    def work(consumer, partitions):
        consumer.subscribe([topic])
        while not done.is_set():
            partitions.extend(message.partition() for message in consumer.poll(0.05))
        consumer.close()

    consumers = [ShareConsumer({"bootstrap.servers": bootstrap, "group.id": name}) for _ in read]
    workers = [threading.Thread(target=work, args=pair, daemon=True) for pair in zip(consumers, read, strict=True)]
    for worker in workers:
        worker.start()
        time.sleep(gap_ms / 1000)
    until("the backlog", lambda: sum(map(len, read)) >= PARTITIONS * records, rest)
    done.set()
    for worker in workers:
        worker.join()
    shares = [sorted(set(partitions)) for partitions in read]
    assert all(len(share) == PARTITIONS // members for share in shares), shares


{play.__name__: play for play in (names_before_patterns, quick_subscriptions, share_joiners)}[case](*map(json.loads, arguments))
