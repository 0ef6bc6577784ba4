"""Knows nothing of Klamm: `klamm run` sets the two variables, and seed.yaml supplies the orders."""

import os
import unittest

from confluent_kafka import Consumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext


class OrdersTest(unittest.TestCase):
    def test_the_seeded_orders_add_up(self):
        deserialize = AvroDeserializer(SchemaRegistryClient({"url": os.environ["SCHEMA_REGISTRY_URL"]}))
        servers = os.environ["KAFKA_BOOTSTRAP_SERVERS"]
        consumer = Consumer({"bootstrap.servers": servers, "group.id": "billing", "auto.offset.reset": "earliest"})
        self.addCleanup(consumer.close)
        consumer.subscribe(["orders"])

        value = SerializationContext("orders", MessageField.VALUE)
        orders = [deserialize(message.value(), value) for message in consumer.consume(2, timeout=30)]
        self.assertEqual(sum(order["cents"] for order in orders), 2000)
