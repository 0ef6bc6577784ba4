from pathlib import Path

import pytest
from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

pytestmark = pytest.mark.klamm(topics=["orders:3"])

SCHEMA = Path(__file__).with_name("order.avsc").read_text()
VALUE = SerializationContext("orders", MessageField.VALUE)
ORDER = {"customer": "acme", "cents": 1250}


def place(klamm, order):
    serialize = AvroSerializer(SchemaRegistryClient({"url": klamm.schema_registry_url}), SCHEMA)
    producer = Producer({"bootstrap.servers": klamm.bootstrap_servers})
    producer.produce("orders", serialize(order, VALUE))
    assert producer.flush(30) == 0


def receive(klamm):
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": klamm.schema_registry_url}))
    consumer = Consumer({"bootstrap.servers": klamm.bootstrap_servers, "group.id": "billing", "auto.offset.reset": "earliest"})
    try:
        consumer.subscribe(["orders"])
        return deserialize(consumer.poll(30).value(), VALUE)
    finally:
        consumer.close()


def test_an_order_arrives_and_is_committed(klamm):
    place(klamm, ORDER)
    assert receive(klamm) == ORDER
    klamm.wait("billing")


def test_an_order_survives_a_failed_request(klamm):
    klamm.faults.disturb(api="Produce", fail="NOT_ENOUGH_REPLICAS", times=1)
    place(klamm, ORDER)
    assert receive(klamm) == ORDER
