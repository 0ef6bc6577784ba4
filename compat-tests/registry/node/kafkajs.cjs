const { SchemaRegistry } = require('@kafkajs/confluent-schema-registry');

require('./job.cjs')((job) => {
  const registry = new SchemaRegistry({ host: job.url, auth: job.user ? { username: job.user, password: job.password } : undefined });
  return {
    async write({ topic, way, schema, value }) {
      const subject = `${topic}-value`;
      const id = way === 'latest'
        ? await registry.getLatestSchemaId(subject)
        : (await registry.register({ type: schema.schemaType ?? 'AVRO', schema: schema.schema, references: schema.references }, { subject })).id;
      return { payload: await registry.encode(id, value) };
    },
    read: (_, { payload }) => registry.decode(payload),
  };
});
