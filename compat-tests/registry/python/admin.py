"""Makes each administrative call of confluent-kafka's client on an empty registry: admin.py URL USER:PASSWORD."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka.schema_registry import (
    ConfigCompatibilityLevel,
    Metadata,
    MetadataProperties,
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    SchemaRegistryError,
    ServerConfig,
)


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


@contextmanager
def refused(code: int) -> Iterator[None]:
    try:
        yield
    except SchemaRegistryError as error:
        same(error.error_code, code)
    else:
        raise AssertionError(f"expected error {code}")


def record(*fields: dict[str, object], name: str = "User") -> str:
    return json.dumps({"type": "record", "name": name, "fields": fields}, separators=(",", ":"))


NAME = {"name": "name", "type": "string"}
FIRST = Schema(record(NAME), "AVRO")
SECOND = Schema(record(NAME, {"name": "age", "type": "int", "default": 0}), "AVRO")
BREAKING = Schema(record(NAME, {"name": "email", "type": "string"}), "AVRO")


def subjects_and_ids(client: SchemaRegistryClient) -> None:
    same(sorted(client.get_schema_types()), ["AVRO", "JSON", "PROTOBUF"])
    first = client.register_schema_full_response("users", FIRST)
    same((first.schema_id, client.register_schema("users", SECOND), client.register_schema("a/b c", FIRST)), (1, 2, 1))
    client.clear_caches()
    same(client.get_schema(1).schema_str, FIRST.schema_str)
    same(client.get_schema_by_guid(first.guid).schema_str, FIRST.schema_str)
    same(client.lookup_schema("users", SECOND).version, 2)
    same(client.get_latest_version("users").schema_id, 2)
    same(client.get_version("a/b c", 1).guid, first.guid)
    same(client.get_subjects(), ["a/b c", "users"])
    same(client.get_subjects(subject_prefix="us"), ["users"])
    same(client.get_versions("users", offset=1, limit=1), [2])
    same(sorted(client.get_subjects_by_schema_id(1)), ["a/b c", "users"])
    same([(found.subject, found.version) for found in client.get_schema_versions(2)], [("users", 2)])
    with refused(40403):
        client.get_schema(99)
    with refused(40402):
        client.get_version("users", 3)
    with refused(42201):
        client.register_schema("users", Schema('{"type": "nothing"}', "AVRO"))


def compatibility(client: SchemaRegistryClient) -> None:
    same(client.get_compatibility(), "BACKWARD")
    same(client.test_compatibility("users", FIRST), True)
    same(client.test_compatibility("users", BREAKING, version=1, verbose=True), False)
    same(client.test_compatibility_all_versions("users", BREAKING), False)
    with refused(409):
        client.register_schema("users", BREAKING)
    client.set_compatibility("users", "none")
    same(client.get_compatibility("users"), "NONE")
    same(client.test_compatibility_all_versions("users", BREAKING), True)
    client.set_config("users", ServerConfig(compatibility=ConfigCompatibilityLevel.FULL_TRANSITIVE))
    same(client.get_config("users").compatibility_level, ConfigCompatibilityLevel.FULL_TRANSITIVE)
    client.delete_config("users")
    with refused(40408):
        client.get_config("users")


def modes(client: SchemaRegistryClient) -> None:
    same(client.get_global_mode(), "READWRITE")
    same(client.update_mode("users", "READONLY"), "READONLY")
    same(client.get_mode("users"), "READONLY")
    with refused(42205):
        client.delete_subject("users")
    client.delete_mode("users")
    same(client.update_global_mode("READONLY"), "READONLY")
    with refused(42205):
        client.register_schema("others", FIRST)
    same(client.update_global_mode("READWRITE"), "READWRITE")


def contexts_and_metadata(client: SchemaRegistryClient) -> None:
    for major in "12":
        metadata = Metadata(None, MetadataProperties({"major": major}), None)
        client.register_schema(":.staging:users", Schema(SECOND.schema_str, "AVRO", metadata=metadata))
    team = Schema(record({"name": "lead", "type": "User"}, name="Team"), "AVRO", [SchemaReference("User", "users", 1)])
    team_id = client.register_schema(":.staging:teams", team)
    client.clear_caches()
    same(client.get_schema(team_id, ":.staging:teams", reference_format="qualified").references[0].subject, ":.staging:users")
    same(client.get_contexts(), [".", ".staging"])
    found = client.get_latest_with_metadata(":.staging:users", {"major": "1"})
    same((found.version, found.schema_id), (1, 1))


def references_and_deletion(client: SchemaRegistryClient) -> None:
    team = Schema(record({"name": "lead", "type": "User"}, name="Team"), "AVRO", [SchemaReference("User", "users", 1)])
    team_id = client.register_schema("teams", team)
    same(client.get_referenced_by("users", 1), [team_id])
    with refused(42206):
        client.delete_version("users", 1)
    same(client.delete_subject("teams"), [1])
    same(client.get_subjects(subject_prefix="t", deleted_only=True), ["teams"])
    same(client.delete_subject("teams", permanent=True), [1])
    same(client.delete_version("users", 2), 2)
    same((client.get_versions("users"), client.get_versions("users", deleted=True)), ([1], [1, 2]))
    same(client.delete_version("users", 2, permanent=True), 2)
    same(client.get_versions("users", deleted=True), [1])
    with refused(40401):
        client.get_versions("teams", deleted=True)


if __name__ == "__main__":
    with SchemaRegistryClient({"url": sys.argv[1], "basic.auth.user.info": sys.argv[2]}) as registry:
        for step in (subjects_and_ids, compatibility, modes, contexts_and_metadata, references_and_deletion):
            step(registry)
