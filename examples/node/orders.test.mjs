import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { Kafka, Partitioners, logLevel } from 'kafkajs';
import { start } from 'klamm';

const klamm = await start({ topics: ['orders:3'] });
after(() => klamm.stop());

const kafka = new Kafka({ brokers: klamm.bootstrapServers.split(','), logLevel: logLevel.WARN });
const registry = new SchemaRegistry({ host: klamm.schemaRegistryUrl });
const schema = readFileSync(new URL('order.avsc', import.meta.url), 'utf8');

test('billing adds up the orders', async (t) => {
  let total = 0;
  const billing = kafka.consumer({ groupId: 'billing', maxWaitTimeInMs: 100 });
  t.after(() => billing.disconnect());
  await billing.subscribe({ topic: 'orders', fromBeginning: true });
  await billing.run({
    async eachMessage({ message }) {
      const order = await registry.decode(message.value);
      total += order.cents;
    },
  });

  const { id } = await registry.register({ type: SchemaType.AVRO, schema }, { subject: 'orders-value' });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  t.after(() => producer.disconnect());
  await producer.connect();
  for (const cents of [1250, 750]) {
    await producer.send({ topic: 'orders', messages: [{ value: await registry.encode(id, { customer: 'acme', cents }) }] });
  }

  await klamm.wait('billing');
  assert.equal(total, 2000);
});
