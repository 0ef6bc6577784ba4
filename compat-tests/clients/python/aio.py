"""Does one job with aiokafka."""

import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.abc import AbstractTokenProvider
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from job import connection, emit, job, must_commit, records, report, stopping, unsecured_token


class Tokens(AbstractTokenProvider):
    async def token(self):
        return unsecured_token()


settings = connection(Tokens())


async def produce():
    codec = None if job.codec == "none" else job.codec
    identity = job.topic if job.transaction else None
    async with AIOKafkaProducer(**settings, compression_type=codec, transactional_id=identity) as producer:
        if job.transaction:
            await producer.begin_transaction()
        await asyncio.gather(*[await producer.send(job.topic, **record) for record in records()])
        if job.transaction == "commit":
            await producer.commit_transaction()
        elif job.transaction == "abort":
            await producer.abort_transaction()


async def consume():
    async with AIOKafkaConsumer(
        **settings,
        group_id=job.group if job.action == "join" else None,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        heartbeat_interval_ms=200,
    ) as consumer:
        if job.pattern:
            consumer.subscribe(pattern=job.pattern)
        elif job.action == "join":
            consumer.subscribe([job.topic])
        else:
            partition = TopicPartition(job.topic, 0)
            consumer.assign([partition])
            found = await consumer.offsets_for_times({partition: job.since})
            consumer.seek(partition, found[partition].offset)
        while not stopping.is_set():
            for messages in (await consumer.getmany(timeout_ms=100, max_records=1)).values():
                for m in messages:
                    emit(m.topic, m.partition, m.offset, m.key, m.value, m.headers)
        if must_commit():
            await consumer.commit()


async def administer():
    admin = AIOKafkaAdminClient(**settings)
    await admin.start()
    await admin.create_topics([NewTopic(job.topic, 2, 1, topic_configs={"retention.ms": "12345678"})])
    await admin.create_partitions({job.topic: NewPartitions(3)})
    partitions = 0
    while partitions < 3:
        partitions = sum(len(topic["partitions"]) for topic in await admin.describe_topics() if topic["topic"] == job.topic)
    [described] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, job.topic, {"retention.ms": None})])
    report(partitions, described.to_object()["resources"][0]["config_entries"][0]["config_value"])
    await admin.delete_topics([job.topic])
    await admin.close()


asyncio.run({"produce": produce, "admin": administer}.get(job.action, consume)())
