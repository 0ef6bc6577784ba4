"""Does one job with kafka-python."""

from job import connection, emit, job, must_commit, records, report, stopping, unsecured_token
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.net.sasl.oauth import AbstractTokenProvider


class Tokens(AbstractTokenProvider):
    def token(self):
        return unsecured_token()


settings = connection(Tokens())


def produce():
    codec = None if job.codec == "none" else job.codec
    producer = KafkaProducer(**settings, compression_type=codec, transactional_id=job.topic if job.transaction else None)
    if job.transaction:
        producer.init_transactions()
        producer.begin_transaction()
    for acknowledgement in [producer.send(job.topic, **record) for record in records()]:
        acknowledgement.get()
    if job.transaction == "commit":
        producer.commit_transaction()
    elif job.transaction == "abort":
        producer.abort_transaction()
    producer.close()


def consume():
    consumer = KafkaConsumer(
        **settings,
        group_id=job.group if job.action == "join" else None,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        heartbeat_interval_ms=200,
    )
    if job.pattern:
        consumer.subscribe(pattern=job.pattern)
    elif job.action == "join":
        consumer.subscribe([job.topic])
        # A member that joins before it knows the partitions has to join again,
        # and kafka-python never finishes that join if a poll times out during it.
        consumer.topics()
    else:
        partition = TopicPartition(job.topic, 0)
        consumer.assign([partition])
        consumer.seek(partition, consumer.offsets_for_times({partition: job.since})[partition].offset)
    while not stopping.is_set():
        for messages in consumer.poll(timeout_ms=100, max_records=1).values():
            for m in messages:
                emit(m.topic, m.partition, m.offset, m.key, m.value, m.headers)
    if must_commit():
        consumer.commit()
    consumer.close()


def administer():
    admin = KafkaAdminClient(**settings)
    admin.create_topics({job.topic: {"num_partitions": 2, "replication_factor": 1, "configs": {"retention.ms": "12345678"}}})
    admin.create_partitions({job.topic: 3})
    partitions = 0
    while partitions < 3:
        partitions = len(admin.describe_topics([job.topic])[0]["partitions"])
    described = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, job.topic)])
    report(partitions, described["topic"][job.topic]["retention.ms"]["value"])
    admin.delete_topics([job.topic])
    admin.close()


{"produce": produce, "admin": administer}.get(job.action, consume)()
