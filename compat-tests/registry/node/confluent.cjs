const fs = require('node:fs');
const { createFileRegistry, createMutableRegistry, fromBinary, fromJson, toJson } = require('@bufbuild/protobuf');
const { FileDescriptorSetSchema } = require('@bufbuild/protobuf/wkt');
const sr = require('@confluentinc/schemaregistry');

const ways = {
  register: { autoRegisterSchemas: true },
  normalize: { autoRegisterSchemas: true, normalizeSchemas: true },
  header: { useLatestVersion: true, schemaIdSerializer: sr.HeaderSchemaIdSerializer },
  latest: { useLatestVersion: true },
};
const serdes = {
  AVRO: [sr.AvroSerializer, sr.AvroDeserializer],
  JSON: [sr.JsonSerializer, sr.JsonDeserializer],
  PROTOBUF: [sr.ProtobufSerializer, sr.ProtobufDeserializer],
};

require('./job.cjs')((job) => {
  const basicAuthCredentials = job.user ? { credentialsSource: 'USER_INFO', userInfo: `${job.user}:${job.password}` } : undefined;
  const client = new sr.SchemaRegistryClient({ baseURLs: [job.url], basicAuthCredentials });
  const registry = createMutableRegistry(createFileRegistry(fromBinary(FileDescriptorSetSchema, fs.readFileSync(job.descriptors))));
  return {
    async write({ topic, way, schema, message, value }) {
      const [Serializer] = serdes[schema.schemaType ?? 'AVRO'];
      const serializer = new Serializer(client, sr.SerdeType.VALUE, message ? { ...ways[way], registry } : { ...ways[way] });
      const headers = {};
      const payload = await serializer.serialize(topic, message ? fromJson(registry.getMessage(message), value) : value, headers);
      return { payload, header: headers[sr.VALUE_SCHEMA_ID_HEADER] };
    },
    async read({ topic, schema, message }, { payload, header }) {
      const [, Deserializer] = serdes[schema.schemaType ?? 'AVRO'];
      const deserializer = new Deserializer(client, sr.SerdeType.VALUE, {});
      const value = await deserializer.deserialize(topic, payload, header && { [sr.VALUE_SCHEMA_ID_HEADER]: header });
      return message ? toJson(registry.getMessage(message), value) : value;
    },
  };
});
