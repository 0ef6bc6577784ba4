import { writeFileSync } from 'node:fs';
import { Kafka, Partitioners } from 'kafkajs';
import { start } from 'klamm';

const began = performance.now();
const klamm = await start({ topics: ['orders'] });
const producer = new Kafka({ brokers: klamm.bootstrapServers.split(',') }).producer({ createPartitioner: Partitioners.DefaultPartitioner });
await producer.connect();
await producer.send({ topic: 'orders', messages: [{ value: 'first' }] });
writeFileSync('milliseconds', String(performance.now() - began));
await producer.disconnect();
await klamm.stop();
