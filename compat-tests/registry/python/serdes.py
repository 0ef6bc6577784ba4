"""Runs a job with confluent-kafka's serializers. See job in clients_test.go."""

import base64
import json
import sys
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory

Record = dict[str, Any]

HEADER = "__value_schema_id"
WAYS: dict[str, dict[str, Any]] = {
    "register": {},
    "normalize": {"normalize.schemas": True},
    "header": {"schema.id.serializer": header_schema_id_serializer},
    "look-up": {"auto.register.schemas": False, "normalize.schemas": True},
    "latest": {"auto.register.schemas": False, "use.latest.version": True},
}


def write(client: SchemaRegistryClient, messages: dict[str, Any], record: Record) -> Record:
    schema, value, conf = record["schema"], record["value"], WAYS[record["way"]]
    if record["message"]:
        message = messages[record["message"]]
        serializer, value = ProtobufSerializer(message, client, conf), json_format.ParseDict(value, message())
    else:
        kind = schema.get("schemaType", "AVRO")
        own = Schema(schema["schema"], kind, [SchemaReference(**reference) for reference in schema["references"]])
        serializer = AvroSerializer(client, own, conf=conf) if kind == "AVRO" else JSONSerializer(own, client, conf=conf)
    headers: dict[str, bytes] = {}
    payload = serializer(value, SerializationContext(record["topic"], MessageField.VALUE, headers))
    return {"payload": base64.b64encode(payload).decode(), "header": base64.b64encode(headers.get(HEADER, b"")).decode()}


def read(client: SchemaRegistryClient, messages: dict[str, Any], record: Record) -> Record:
    headers = [(HEADER, base64.b64decode(record["header"]))] if record["header"] else []
    payload, context = base64.b64decode(record["payload"]), SerializationContext(record["topic"], MessageField.VALUE, headers)
    if record["message"]:
        deserializer = ProtobufDeserializer(messages[record["message"]], schema_registry_client=client)
        return {"value": json_format.MessageToDict(deserializer(payload, context))}
    if record["schema"].get("schemaType") == "JSON":
        return {"value": JSONDeserializer(None, schema_registry_client=client)(payload, context)}
    return {"value": AvroDeserializer(client)(payload, context)}


def main() -> None:
    job = json.load(sys.stdin)
    conf = {"url": job["url"]}
    if job["user"]:
        conf["basic.auth.user.info"] = f"{job['user']}:{job['password']}"
    files = descriptor_pb2.FileDescriptorSet.FromString(Path(job["descriptors"]).read_bytes())
    messages = message_factory.GetMessages(files.file)
    results = []
    with SchemaRegistryClient(conf) as client:
        for record in job["records"]:
            client.clear_caches()
            try:
                results.append((write if job["write"] else read)(client, messages, record))
            except Exception as error:
                results.append({"error": repr(error)})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
