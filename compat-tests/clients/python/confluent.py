"""Does one job with confluent-kafka."""

import time

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic
from job import PASSWORD, USER, emit, job, must_commit, protocol, records, report, stopping, unsecured_token

settings = {"bootstrap.servers": job.bootstrap, "security.protocol": protocol()}
if job.mechanism == "OAUTHBEARER":
    settings |= {"sasl.mechanism": job.mechanism, "oauth_cb": lambda _: (unsecured_token(), time.time() + 3600)}
elif job.mechanism:
    settings |= {"sasl.mechanism": job.mechanism, "sasl.username": USER, "sasl.password": PASSWORD}
if job.ca:
    settings["ssl.ca.location"] = job.ca


def delivered(error, _):
    if error:
        raise KafkaException(error)


def produce():
    if job.transaction:
        settings["transactional.id"] = job.topic
    producer = Producer(settings | {"compression.type": job.codec})
    if job.transaction:
        producer.init_transactions()
        producer.begin_transaction()
    for record in records():
        producer.produce(job.topic, on_delivery=delivered, **record)
    producer.flush()
    if job.transaction == "commit":
        producer.commit_transaction()
    elif job.transaction == "abort":
        producer.abort_transaction()


def consume():
    consumer = Consumer(
        settings
        | {"group.id": job.group, "auto.offset.reset": "earliest", "enable.auto.commit": False, "heartbeat.interval.ms": 200}
    )
    if job.action == "join":
        consumer.subscribe([job.pattern or job.topic])
    else:
        consumer.assign(consumer.offsets_for_times([TopicPartition(job.topic, 0, job.since)]))
    while not stopping.is_set():
        message = consumer.poll(0.1)
        if message is not None:
            delivered(message.error(), message)
            emit(message.topic(), message.partition(), message.offset(), message.key(), message.value(), message.headers())
    if must_commit():
        consumer.commit(asynchronous=False)
    consumer.close()


def administer():
    admin = AdminClient(settings)
    admin.create_topics([NewTopic(job.topic, 2, 1, config={"retention.ms": "12345678"})])[job.topic].result()
    admin.create_partitions([NewPartitions(job.topic, 3)])[job.topic].result()
    partitions = 0
    while partitions < 3:
        topic = admin.list_topics().topics.get(job.topic)
        partitions = len(topic.partitions) if topic else 0
    resource = ConfigResource("topic", job.topic)
    report(partitions, admin.describe_configs([resource])[resource].result()["retention.ms"].value)
    admin.delete_topics([job.topic])[job.topic].result()


{"produce": produce, "admin": administer}.get(job.action, consume)()
